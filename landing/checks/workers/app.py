"""Celery, set up to hand each job to one free worker, once."""

from celery import Celery

from landing.checks.workers import address
from landing.checks.workers.board import NAMESPACE, PATIENCE

TASK = "landing.check"


def celery_app(broker: str) -> Celery:
    url = address.for_celery(broker)
    app = Celery("landing", set_as_current=False, fixups=[])
    app.conf.update(
        # These two outrank CELERY_BROKER_URL, which may be set for the agent's own use.
        broker_read_url=url,
        broker_write_url=url,
        broker_transport_options={"socket_connect_timeout": PATIENCE, "socket_timeout": 10},
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        task_default_queue=NAMESPACE,
        task_serializer="json",
        accept_content=["json"],
        # Acknowledged late, a long check would start a second time. The lane does the retrying.
        task_acks_late=False,
        task_publish_retry=False,
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    return app
