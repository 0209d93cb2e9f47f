"""An OpenAI-compatible chat endpoint. The key is read at each call, and kept nowhere."""

import base64
import contextlib
import functools
import importlib.util
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from envs.core.errors import UserError

DEFAULT_KEY_VARIABLE, _URL_VARIABLE = "OPENAI_API_KEY", "OPENAI_BASE_URL"
_NO_KEY = "none"  # the client insists on one, and a local server ignores it
_SHORTEST_SECRET = 8  # characters; hiding a shorter key would garble the replies
_MAX_MESSAGE = 500  # characters of a server's complaint
_FIXES = {
    401: "Check the key in the variable that api_key_env names",
    402: "Check the account's credit",
    403: "Check that the key may use this model",
    404: "Check model, and base_url, which usually ends in /v1",
    429: "Check the account's quota, or use fewer --workers",
}
_REFUSED = (400, 405, 415, 422)
# Refusals of one prompt, which say nothing against the settings.
_OF_THE_PROMPT = ("content_filter", "content_policy", "invalid_prompt", "context_length")


class CallFailed(RuntimeError):
    """A failed call that ends only its own episode, and not the run."""


class Endpoint:
    def __init__(
        self, base_url: str | None, key_variable: str, retries: int, timeout: float
    ) -> None:
        if not importlib.util.find_spec("openai"):
            raise UserError(
                "vlm needs the OpenAI client. Install it with pip install 'physzoo[vlm]'."
            )
        self._url, self._key_variable = _checked_url(base_url), key_variable
        self._retries, self._timeout, self._has_answered = retries, timeout, False
        self._key()

    def complete(self, prompt: Sequence[str | bytes], request: Mapping[str, Any]) -> dict[str, Any]:
        """The reply, with its token counts. A fault that would hit every episode is a `UserError`."""
        import openai

        client = _client(self._url, self._key(), self._retries, self._timeout)
        try:
            response = client.chat.completions.with_raw_response.create(
                messages=[{"role": "user", "content": _content(prompt)}], **request
            )
        except openai.APIStatusError as error:
            raise self._refusal(error.status_code, error.response.text) from None
        except openai.APITimeoutError:
            raise CallFailed(f"no reply within request_timeout={self._timeout:g}") from None
        except openai.APIConnectionError:
            raise UserError(
                f"Cannot reach {self._url}. Check base_url and the server, and go on with --resume."
            ) from None
        try:
            reply = _reply_in(json.loads(self._without_key(response.text)))
        except (ValueError, LookupError, TypeError, AttributeError):
            problem = f"{self._url} sent no chat completion, but: {self._quoted(response.text)}"
            if self._has_answered:
                raise CallFailed(problem) from None
            raise UserError(f"{problem}. {_FIXES[404]}.") from None
        self._has_answered = True
        return reply

    def _refusal(self, status: int, body: str) -> Exception:
        problem = f"{self._url} answered {status}: {self._quoted(body)}"
        if status in _FIXES:
            return UserError(f"{problem}. {_FIXES[status]}, and go on with --resume.")
        of_the_prompt = self._has_answered or any(code in body for code in _OF_THE_PROMPT)
        if status in _REFUSED and not of_the_prompt:
            return UserError(
                f"{problem}. Check model. One that reads no pictures needs view=text, and some need "
                "temperature=none."
            )
        return CallFailed(problem)

    def _key(self) -> str:
        """Reads the key. No error names its variable, in case the user gave the key as that name."""
        key = os.environ.get(self._key_variable, "").strip()
        if not key and self._key_variable != DEFAULT_KEY_VARIABLE:
            raise UserError(
                "The variable that api_key_env names is not set. Export the key, and give the "
                "variable's name, as in api_key_env=MY_KEY."
            )
        if not (key.isascii() and key.isprintable()):
            raise UserError("The API key has a character that no key has. Copy it again.")
        return key or _NO_KEY

    def _without_key(self, text: str) -> str:
        """Removes the key from a text, since some servers quote the request in their answer."""
        key = self._key()
        for form in (key, key.replace("/", r"\/")) if len(key) >= _SHORTEST_SECRET else ():
            text = text.replace(form, "[API key]")
        return text

    def _quoted(self, body: str) -> str:
        words = self._without_key(body).split()
        return "".join(filter(str.isprintable, " ".join(words)[:_MAX_MESSAGE]))


@functools.lru_cache(1)
def _client(url: str, key: str, retries: int, timeout: float) -> Any:
    """The OpenAI client, which retries rate limits, server errors and lost connections by itself."""
    import openai

    http = openai.DefaultHttpxClient(event_hooks={"response": [_take_status_from_body]})
    return openai.OpenAI(
        base_url=url, api_key=key, max_retries=retries, timeout=timeout, http_client=http
    )


def _take_status_from_body(response: Any) -> None:
    """A router that has already sent 200 reports its provider's failure in the body."""
    if response.status_code == 200:
        with contextlib.suppress(ValueError, LookupError, TypeError):
            if (code := int(json.loads(response.read())["error"]["code"])) in range(400, 600):
                response.status_code = code


def _checked_url(given: str | None) -> str:
    if not (url := given or os.environ.get(_URL_VARIABLE)):
        raise UserError(
            "vlm has no default endpoint. Give --agent-kwargs base_url=http://localhost:8000/v1 or "
            f"the like, or set {_URL_VARIABLE}."
        )
    try:
        parts = urlsplit(url := str(url).strip())
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise UserError("base_url must be an address that starts with http:// or https://.")
    if "@" in parts.netloc or parts.query:
        raise UserError(
            "A run stores its base_url, so that may hold no password and no query. Put the key in "
            f"{DEFAULT_KEY_VARIABLE}."
        )
    return url


def _content(prompt: Sequence[str | bytes]) -> Any:
    """Plain text where that will do, since some servers of text models take nothing else."""
    if len(prompt) == 1:
        return prompt[0]
    return [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image_url", "image_url": {"url": _data_url(part)}}
        for part in prompt
    ]


def _data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _reply_in(completion: Any) -> dict[str, Any]:
    choice = completion["choices"][0]
    message = choice["message"]
    text = message.get("content") or message.get("refusal") or ""
    if isinstance(text, list):
        text = "".join(part.get("text", "") for part in text)
    return {
        "reply": text.encode(errors="replace").decode(),  # half an emoji could not be sent back
        "reasoning": message.get("reasoning_content") or message.get("reasoning"),
        "finish_reason": choice.get("finish_reason"),
        "model": completion.get("model"),
        "usage": usage if isinstance(usage := completion.get("usage"), dict) else None,
    }
