"""One turn of a model, in the streaming formats of Anthropic, OpenAI and Google.

A turn is a text, or a Call of one of the agent's tools.
"""

import dataclasses
import json
import uuid


@dataclasses.dataclass
class Call:
    tool: str
    arguments: object  # a text, for a free-form tool of OpenAI's


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def anthropic(turn, request):
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "content": [],
               "model": request["model"], "usage": {"input_tokens": 9, "output_tokens": 1}}
    if isinstance(turn, Call):
        block = {"type": "tool_use", "id": new_id("toolu"), "name": turn.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": turn}
    reason = "tool_use" if isinstance(turn, Call) else "end_turn"
    return [{"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason},
             "usage": {"output_tokens": 9}},
            {"type": "message_stop"}]


def openai_item(turn):
    if not isinstance(turn, Call):
        return {"type": "message", "id": new_id("msg"), "role": "assistant",
                "content": [{"type": "output_text", "text": turn, "annotations": []}]}
    call = {"id": new_id("fc"), "call_id": new_id("call"), "name": turn.tool, "status": "completed"}
    if isinstance(turn.arguments, str):
        return {"type": "custom_tool_call", "input": turn.arguments, **call}
    return {"type": "function_call", "arguments": json.dumps(turn.arguments), **call}


def openai(turn, request):
    response = {"id": new_id("resp"), "created_at": 1, "model": request["model"]}
    usage = {"input_tokens": 9, "output_tokens": 9, "total_tokens": 18}
    events = [{"type": "response.created", "response": response}]
    # Codex warms a WebSocket up with a request that asks for no output.
    if request.get("generate") is not False:
        item = openai_item(turn)
        events.append({"type": "response.output_item.added", "output_index": 0,
                       "item": {**item, "content": []} if "content" in item else item})
        if not isinstance(turn, Call):
            events.append({"type": "response.output_text.delta", "item_id": item["id"],
                           "output_index": 0, "content_index": 0, "delta": turn})
        events.append({"type": "response.output_item.done", "output_index": 0, "item": item})
    return [*events, {"type": "response.completed", "response": {**response, "usage": usage}}]


def google(turn, _request):
    part = ({"functionCall": {"name": turn.tool, "args": turn.arguments}}
            if isinstance(turn, Call) else {"text": turn})
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "index": 0,
                             "finishReason": "STOP"}],
             "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 9,
                               "totalTokenCount": 18}}]
