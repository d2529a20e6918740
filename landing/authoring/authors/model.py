"""A model, through pydantic-ai. It is loaded only when a request is to be sent."""

import base64
import json
import os
import re
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio

from deploy.model.text import clipped
from deploy.runtime.masking import mask, secrets_in
from landing.authoring.authors.protocol import NoAnswerError
from landing.authoring.rules.requests import Reply, Request
from landing.policy.authoring import AuthorSettings

if TYPE_CHECKING:
    from pydantic_ai import ModelResponse
    from pydantic_ai.models import Model

_FENCED = re.compile(r"\s*```(?:json)?\n(.*)```\s*", re.DOTALL)
_FAULTS = {
    "length": ("cut-off", "The answer was cut off at the model's limit of tokens."),
    "content_filter": ("declined", "The model declined to answer."),
    "error": ("cut-off", "The provider broke the answer off."),
}


class ModelAuthor:
    name = "model"

    def __init__(self, settings: AuthorSettings, stop: threading.Event) -> None:
        self._settings, self._stop = settings, stop
        self._is_ready = False

    def prepare(self) -> None:
        if self._is_ready:
            return
        if unset := [name for name in self._settings.pass_env if not os.environ.get(name)]:
            raise NoAnswerError(f"{unset[0]} is not set, and `pass_env` names it.")
        try:
            self._model()
        except ImportError as error:
            cure = "Models need `pip install 'landing-lane[models]'`."
            raise NoAnswerError(f"{cure} {self._told(error)}") from error
        except Exception as error:
            raise NoAnswerError(self._told(error)) from error
        self._is_ready = True

    def call(self, request: Request, trace: Path) -> Reply:
        try:
            response = anyio.run(self._until_stopped, request)
        except Exception as error:  # Each provider's library has errors of its own.
            raise NoAnswerError(self._told(error)) from error
        if response is None:
            late = f"The model gave no answer in {self._settings.timeout:g} s."
            raise NoAnswerError("It was stopped." if self._stop.is_set() else late)
        text = response.text or ""
        bare = fenced[1] if (fenced := _FENCED.fullmatch(text)) else text
        reply = Reply.of(bare.encode(errors="surrogatepass"))
        return reply.but(
            fault=_FAULTS.get(response.finish_reason or "", reply.fault),
            tokens=response.usage.total_tokens or None,
            cost=_cost(response),
        )

    def close(self) -> None:
        pass

    async def _until_stopped(self, request: Request) -> "ModelResponse | None":
        async def watch() -> None:
            while not self._stop.is_set():
                await anyio.sleep(0.1)
            tasks.cancel_scope.cancel()

        model, response = self._model(), None
        async with model, anyio.create_task_group() as tasks:
            tasks.start_soon(watch)
            with anyio.move_on_after(self._settings.timeout):
                response = await self._send(model, request)
            tasks.cancel_scope.cancel()
        return response

    async def _send(self, model: "Model", request: Request) -> "ModelResponse":
        """With no Agent around it, nothing asks again behind the journal's back."""
        from pydantic_ai import (
            BinaryContent,
            ModelRequest,
            ModelSettings,
            SystemPromptPart,
            UserPromptPart,
        )
        from pydantic_ai.direct import model_request
        from pydantic_ai.models import ModelRequestParameters
        from pydantic_ai.output import OutputObjectDefinition

        images = {
            name: BinaryContent(base64.b64decode(it["data"]), media_type=it["mediaType"])
            for name, it in request.input.items()
            if isinstance(it, dict) and "mediaType" in it
        }
        given = request.input | dict.fromkeys(images, "(the attached image)")
        prompt = json.dumps(given, ensure_ascii=False, indent=1)
        if request.problem:
            prompt += f"\n\nAn earlier answer to this request was refused: {request.problem}"
        sendable = prompt.encode(errors="backslashreplace").decode()
        user = UserPromptPart([sendable, *images.values()] if images else sendable)
        # The library's own limit would otherwise end a call that ours allows.
        limits = ModelSettings(timeout=self._settings.timeout + 1)
        if self._settings.max_output_tokens:
            limits["max_tokens"] = self._settings.max_output_tokens
        is_native = model.profile.get("supports_json_schema_output")
        return await model_request(
            model,
            [ModelRequest([SystemPromptPart(request.system), user])],
            model_settings=limits,
            model_request_parameters=ModelRequestParameters(
                output_mode="native" if is_native else "prompted",
                output_object=OutputObjectDefinition(request.answer_schema, "answer"),
            ),
        )

    def _model(self) -> "Model":
        """A new one for each call, since a client belongs to the event loop that first used it."""
        from pydantic_ai.models import infer_model
        from pydantic_ai.providers import infer_provider, infer_provider_class

        name, url = self._settings.model or "", self._settings.base_url
        key = next((os.environ[variable] for variable in self._settings.pass_env), None)

        def keyed(provider: str) -> Any:
            make: Any = infer_provider_class(provider)
            # Given no key, it would send the server whatever OPENAI_API_KEY holds.
            return make(base_url=url, api_key=key or "none") if url else make(api_key=key)

        if url:
            with suppress(ValueError):  # Only a provider is dropped: `qwen3:8b` is all name.
                provider, rest = name.split(":", 1)
                with suppress(ImportError):
                    infer_provider_class(provider)
                name = rest
            name = f"openai-chat:{name}"
        model = infer_model(name, keyed if url or key else infer_provider)
        if hasattr(client := getattr(model, "client", None), "max_retries"):
            client.max_retries = 0  # type: ignore[union-attr]
        return model

    def _told(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        secrets = secrets_in(os.environ, also=self._settings.pass_env)
        return clipped(mask(f"{type(error).__name__}: {error}", secrets), 500).rstrip(".") + "."


def _cost(response: "ModelResponse") -> float | None:
    if response.usage.cost is not None:
        return float(response.usage.cost)
    try:
        return float(response.cost().total_price) if response.usage.total_tokens else None
    except (LookupError, ValueError, AssertionError):  # The model has no known price.
        return None
