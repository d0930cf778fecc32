"""Model servers on loopback that speak the real wire formats, with the real servers' quirks.

    with ModelServer([calls(("nav_walk", {"forward_m": 2})), says("Done.")]) as server:
        environment = {"OPENAI_BASE_URL": server.url}

`instant()` walks a metre for every order, and `hung()` accepts requests and never answers them.
"""

import contextlib
import json
import re
import select
import socket
import threading
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NEVER = object()  # in a script: keep the connection open and say nothing
DROP = object()  # in a script: close the connection


@dataclass
class Reply:
    text: str | None = None
    calls: tuple = ()
    cut_short: bool = False
    fields: dict = field(default_factory=dict)  # more of the message, such as reasoning

    @property
    def tokens(self):
        return count_tokens((self.text or "") + (json.dumps(self.calls) if self.calls else ""))


@dataclass
class Failure:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


def calls(*named_arguments):
    """Tool calls, each a (name, arguments) pair. To a request for JSON they go as that JSON."""
    return Reply(calls=named_arguments)


def says(text):
    return Reply(text=text)


def error(status, message, **headers):
    return Failure(status, {"error": {"message": message, "type": "invalid_request_error"}}, headers)


def count_tokens(text):
    return len(text) // 4 + 1


def user_text(body):
    content = body["messages"][-1]["content"]
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def has_image(body):
    content = body["messages"][-1]["content"]
    return isinstance(content, list) and any(part["type"] != "text" for part in content)


class ModelServer:
    """Plain OpenAI chat completions and embeddings.

    `script` is a list of replies, whose last one repeats, or a function from a request's body to a reply.
    """

    model = "test-model"

    def __init__(self, script=(), *, tokens_per_s=None, window=None, vision=False):
        self.script = script if callable(script) else list(script)
        self.tokens_per_s, self.window, self.vision = tokens_per_s, window, vision
        self.requests = []  # the body of each chat request, refused ones too
        self.headers = []  # of every request
        self.asked = threading.Event()
        self.abandoned = threading.Event()  # a client hung up before its answer
        self._closing = threading.Event()
        self._connections = []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.root = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.root}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()
        for connection in self._connections:
            with contextlib.suppress(OSError):  # either end may have closed it already
                connection.shutdown(socket.SHUT_RDWR)

    def page(self, path):
        return {"object": "list", "data": [self.listing()]} if path == "/v1/models" else None

    def listing(self):
        return {"id": self.model, "object": "model", "owned_by": "test"}

    def refusal(self, body):
        """The error that this kind of server gives such a request, if any."""
        for tool in body.get("tools", ()):
            if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", tool.get("function", tool)["name"]):
                return error(400, "Invalid 'name': string does not match pattern '^[a-zA-Z0-9_-]+$'.")
        return None

    def prompt_tokens(self, body):
        system = json.dumps(body.get("system", body["messages"][0]["content"]))
        return count_tokens(system + user_text(body) + json.dumps(body.get("tools", "")))

    def next_reply(self, body):
        if callable(self.script):
            return self.script(body)
        return self.script.pop(0) if len(self.script) > 1 else self.script[0]

    def completion(self, body, reply):
        message = {"role": "assistant", "content": reply.text, **reply.fields}
        if reply.calls and "tools" in body:
            message["tool_calls"] = [
                {
                    "id": f"call_{index}",
                    "type": "function",
                    "function": {
                        "name": name,
                        "arguments": args if isinstance(args, str) else json.dumps(args),
                    },
                }
                for index, (name, args) in enumerate(reply.calls)
            ]
        elif reply.calls:
            message["content"] = json.dumps({"calls": [{name: args} for name, args in reply.calls]})
        finish = "length" if reply.cut_short else "tool_calls" if "tool_calls" in message else "stop"
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "model": body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": self.prompt_tokens(body), "completion_tokens": reply.tokens},
        }

    def embeddings(self, body):
        """Bags of words, hashed differently by each model."""
        data = []
        for index, text in enumerate(body["input"]):
            vector = [0.0] * 256
            for word in re.findall(r"\w+", text.lower()) or [""]:
                vector[zlib.crc32(f"{word} {body['model']}"[::-1].encode()) % 251] += 1
            data.append({"object": "embedding", "index": index, "embedding": vector})
        return {"object": "list", "model": body["model"], "data": data}


class OpenAIReasoning(ModelServer):
    def refusal(self, body):
        if "max_tokens" in body:
            return error(
                400,
                "Unsupported parameter: 'max_tokens' is not supported with this model. "
                "Use 'max_completion_tokens' instead.",
            )
        if body.get("temperature", 1) != 1:
            return error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        return super().refusal(body)


class Vllm(ModelServer):
    def __init__(self, script, *, tool_parser=True, window=4096, **options):
        super().__init__(script, window=window, **options)
        self.tool_parser = tool_parser

    def listing(self):
        return super().listing() | {"owned_by": "vllm", "max_model_len": self.window}

    def refusal(self, body):
        if "tools" in body and not self.tool_parser:
            if body.get("tool_choice") == "required":
                return error(400, 'tool_choice="required" requires --tool-call-parser to be set')
            return error(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser')
        if has_image(body) and not self.vision:
            return error(400, f"{self.model} is not a multimodal model")
        if self.prompt_tokens(body) + body["max_tokens"] > self.window:
            return error(400, f"This model's maximum context length is {self.window} tokens.")
        return None


class LlamaCpp(ModelServer):
    """With a chat template that has no place for tools, as SmolLM2's has none."""

    def __init__(self, script, *, properties=True, window=4096, **options):
        super().__init__(script, window=window, **options)
        self.properties = properties  # a proxy in front of it may hide them

    def listing(self):
        return super().listing() | {"owned_by": "llamacpp"}

    def page(self, path):
        if path == "/props" and self.properties:
            return {
                "default_generation_settings": {"n_ctx": self.window},
                "chat_template_caps": {"supports_tools": False},
                "modalities": {"vision": self.vision},
            }
        return super().page(path)

    def prompt_tokens(self, body):
        return super().prompt_tokens({"messages": body["messages"]})

    def refusal(self, body):
        if has_image(body) and not self.vision:
            return error(500, "image input is not supported - hint: you may need to provide the mmproj")
        if self.prompt_tokens(body) > self.window:
            return error(400, "the request exceeds the available context size, try increasing it")
        return None

    def next_reply(self, body):
        return says("Sure! I am on my way.") if "tools" in body else super().next_reply(body)


class Ollama(ModelServer):
    """It never refuses a long prompt: `overflowed` says whether it would have cut one."""

    model = "llama3.2-vision"

    def __init__(self, script, *, tools=True, window=4096, **options):
        super().__init__(script, window=window, **options)
        self.tools = tools
        self.overflowed = False

    def refusal(self, body):
        if "tools" in body and not self.tools:
            return error(400, f"registry.ollama.ai/library/{self.model}:latest does not support tools")
        self.overflowed |= self.prompt_tokens(body) + body["max_tokens"] > self.window
        return None


class Anthropic(ModelServer):
    """The Messages API. Its base URL is `root`."""

    def refusal(self, body):
        thinking = body.get("thinking", {}).get("budget_tokens")
        if thinking and thinking >= body["max_tokens"]:
            return error(400, "`max_tokens` must be greater than `thinking.budget_tokens`")
        if thinking and body.get("tool_choice", {}).get("type", "auto") != "auto":
            return error(400, "Thinking may not be enabled when tool_choice forces tool use.")
        if self.window and self.prompt_tokens(body) > self.window:
            return error(
                400, f"prompt is too long: {self.prompt_tokens(body)} tokens > {self.window} maximum"
            )
        return super().refusal(body)

    def completion(self, body, reply):
        blocks = [{"type": "thinking", "thinking": text, "signature": "x"} for text in reply.fields.values()]
        blocks += [{"type": "text", "text": reply.text}] if reply.text else []
        blocks += [
            {"type": "tool_use", "id": f"toolu_{index}", "name": name, "input": args}
            for index, (name, args) in enumerate(reply.calls)
        ]
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": blocks,
            "stop_reason": "max_tokens" if reply.cut_short else "tool_use" if reply.calls else "end_turn",
            "usage": {"input_tokens": self.prompt_tokens(body), "output_tokens": reply.tokens},
        }


def instant(*steps):
    """Plans `steps`, or a metre's walk, for each new order, and says "Done." once any step has run."""
    plan = calls(*steps or [("nav_walk", {"forward_m": 1})])
    done = calls(("answer", {"text": "Done."}))
    return ModelServer(lambda body: done if "\nResult of " in user_text(body) else plan)


def hung():
    return ModelServer([NEVER])


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.owner = self.server.owner
        self.owner._connections.append(self.connection)

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.owner.abandoned.set()

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.owner.headers.append(dict(self.headers))
        page = self.owner.page(self.path)
        self._send(200 if page else 404, page or {"error": {"message": "File Not Found"}})

    def do_POST(self):
        owner = self.owner
        owner.headers.append(dict(self.headers))
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Content-Type"] != "application/json":
            reply = error(415, "expected application/json")
        elif self.path == "/v1/embeddings":
            reply = owner.embeddings(body)
        elif self.path == ("/v1/messages" if isinstance(owner, Anthropic) else "/v1/chat/completions"):
            owner.requests.append(body)
            owner.asked.set()
            reply = owner.refusal(body) or owner.next_reply(body)
        else:
            reply = error(404, "Not Found")

        if isinstance(reply, Failure):
            self._send(reply.status, reply.body, reply.headers)
        elif isinstance(reply, dict):
            self._send(200, reply)
        elif reply is not DROP and self._generate(reply):
            self._send(200, owner.completion(body, reply))
        else:
            self.close_connection = True

    def _generate(self, reply):
        """Take as long as the reply would, and say whether the client is still there."""
        if reply is not NEVER and not self.owner.tokens_per_s:
            return True
        seconds = None if reply is NEVER else reply.tokens / self.owner.tokens_per_s
        hung_up = select.select([self.connection], [], [], seconds)[0]
        if hung_up and not self.owner._closing.is_set():
            self.owner.abandoned.set()
        return not hung_up

    def _send(self, status, body, headers=()):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **dict(headers)}.items():
            self.send_header(name.replace("_", "-"), value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
