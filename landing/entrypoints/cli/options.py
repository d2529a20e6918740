"""Arguments and options that several commands share."""

import click

landing_id = click.argument("landing", metavar="ID", type=int)
agent_option = click.option("--agent", metavar="NAME", help="Who is asking, for `status --agent`.")
wait_option = click.option("--wait", is_flag=True, help="Then wait, and exit as `wait` does.")
timeout_option = click.option(
    "--timeout", type=click.FloatRange(min=0), metavar="S", help="Stop waiting after S seconds."
)
