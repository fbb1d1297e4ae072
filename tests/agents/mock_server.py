"""A stand-in for the model and login servers of Anthropic, OpenAI and Google."""

import base64
import dataclasses
import hashlib
import json
import ssl
import struct

import models
from lab import GOOD, Server
from origin import QuietHandler

HOSTS = ("api.anthropic.com", "platform.claude.com", "api.openai.com", "auth.openai.com",
         "chatgpt.com", "generativelanguage.googleapis.com", "oauth2.googleapis.com",
         "www.googleapis.com", "cloudcode-pa.googleapis.com", "models.opencode.ai")
LOGIN = "made-up-access-token"
# For the requests that an agent makes on the side: a title, or the choice of a model.
ASIDE = json.dumps({"title": "A task", "complexity_reasoning": "", "complexity_score": 1,
                    "reasoning": "", "next_speaker": "user"})


def web_token(claims):
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims, LOGIN))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


ACCOUNT = {"uuid": "00000000-0000-4000-8000-000000000001", "email": "ada@example.org",
           "email_address": "ada@example.org"}
TOKENS = {"access_token": LOGIN, "refresh_token": "made-up-refresh-token", "expires_in": 86400,
          "token_type": "Bearer", "scope": "user:inference user:profile", "account": ACCOUNT,
          "organization": {"uuid": ACCOUNT["uuid"]},
          "id_token": web_token({"email": ACCOUNT["email"], "https://api.openai.com/auth": {
              "chatgpt_plan_type": "plus", "chatgpt_account_id": ACCOUNT["uuid"]}})}

# By the end of the path.
FIXED = {
    "/hello": {},
    "/token": {**TOKENS, "authorization_code": "code", "code_challenge": "c", "code_verifier": "v"},
    "/deviceauth/usercode": {"device_auth_id": "device", "user_code": "ABCD-1234", "interval": "1"},
    "/oauth/profile": {"account": ACCOUNT, "organization": {"uuid": ACCOUNT["uuid"],
                                                            "organization_type": "claude_max"}},
    "/claude_cli/roles": {},
    "/accounts/check": {"accounts": [{"id": ACCOUNT["uuid"], "plan_type": "plus",
                                      "workspace_backend_origin": "https://chatgpt.com",
                                      "account_routing_override": "NO_CONSTRAINT"}]},
    "/count_tokens": {"input_tokens": 9},
    ":countTokens": {"totalTokens": 9},
    "/tokeninfo": {"scope": "", "expires_in": 86400},
    "/userinfo": ACCOUNT,
    ":loadCodeAssist": {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "p"},
}


@dataclasses.dataclass
class Request:
    line: str
    credential: str
    body: str


class Handler(QuietHandler):
    def note(self, body):
        fields = (self.headers[name] for name in ("X-Api-Key", "X-Goog-Api-Key", "Authorization"))
        request = Request(f"{self.command} {self.headers['Host']}{self.path}",
                          next(filter(None, fields), "").removeprefix("Bearer "),
                          body.decode(errors="replace"))
        self.server.requests.append(request)
        return request

    def serve(self):
        request, path = self.note(self.read_body()), self.path.partition("?")[0]
        if self.headers["Upgrade"]:
            return self.serve_websocket()
        if path.endswith("/messages"):
            return self.stream(self.server.answer(request, models.anthropic))
        if path.endswith("/responses"):
            return self.stream(self.server.answer(request, models.openai))
        if path.lower().endswith("generatecontent"):
            return self.serve_google(request, path)
        known = [reply for end, reply in FIXED.items() if path.endswith(end)]
        return self.reply(json.dumps(known[0] if known else {}), status=200 if known else 404)

    do_GET = do_HEAD = do_POST = serve

    def reply(self, text, kind="application/json", status=200):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", len(text.encode()))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else text.encode())

    def stream(self, events):
        self.reply("".join((f"event: {event['type']}\n" if "type" in event else "")
                           + f"data: {json.dumps(event)}\n\n" for event in events),
                   "text/event-stream")

    def serve_google(self, request, path):
        (event,) = self.server.answer(request, models.google)
        event = {"response": event} if "v1internal" in path else event
        return self.stream([event]) if ":stream" in path else self.reply(json.dumps(event))

    def serve_websocket(self):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Connection", "Upgrade")
        self.send_header("Upgrade", "websocket")
        self.send_header("Sec-WebSocket-Accept",
                         base64.b64encode(hashlib.sha1(key.encode()).digest()).decode())
        self.end_headers()
        self.close_connection = True
        while message := self.read_message():
            for event in self.server.answer(self.note(message), models.openai):
                data = json.dumps(event).encode()
                size = bytes([len(data)]) if len(data) < 126 else struct.pack("!BH", 126, len(data))
                self.wfile.write(b"\x81" + size + data)

    def read_message(self):
        """The next text message of a WebSocket, which Codex sends whole; or None at the end."""
        while len(head := self.rfile.read(2)) == 2 and head[0] & 15 != 8:
            size = head[1] & 127
            if size >= 126:
                size = int.from_bytes(self.rfile.read(2 if size == 126 else 8), "big")
            mask = self.rfile.read(4)
            data = bytes(byte ^ mask[at % 4] for at, byte in enumerate(self.rfile.read(size)))
            if head[0] & 15 == 1:
                return data
        return None


class Mock(Server):
    """Plays `script`, one turn for each request of the conversation proper, and notes them."""

    def __init__(self, certificate):
        super().__init__(self.handle_client, (GOOD, 443))
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(certificate, certificate.with_name("key.pem"))
        self.requests, self.conversation, self.script, self.tool = [], [], [], None

    def handle_client(self, client):
        client.settimeout(None)
        with self.context.wrap_socket(client, server_side=True) as stream:
            Handler(stream, None, self)

    def play(self, tool, turns):
        """Requests that do not offer this tool are asides."""
        self.tool, self.script, self.conversation = tool, list(turns), []

    def answer(self, request, dialect):
        asked = json.loads(request.body)
        offers_tool = f'"name":"{self.tool}"' in request.body or asked.get("previous_response_id")
        is_aside = (asked.get("generate") is False or "format" in asked.get("text", {})
                    or ":generateContent" in request.line)
        if not self.script or not offers_tool or is_aside:
            return dialect(ASIDE, asked)
        self.conversation.append(request)
        return dialect(self.script.pop(0), asked)
