"""One conversation through a vendor's own library: python vendor_libraries.py API [stream]

It runs each tool that the model calls, and prints the model's last words.
"""

import json
import sys

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}
STREAMS = sys.argv[2] == "stream"


def run(name, arguments):
    return f"{name} got {arguments['n']}"


def assembled(stream):
    blocks = []
    for event in stream:
        if start := event.get("contentBlockStart"):
            blocks.append(start["start"])
        elif delta := event.get("contentBlockDelta", {}).get("delta"):
            if "text" in delta:
                blocks.append(delta)
            else:
                blocks[-1]["toolUse"]["input"] = json.loads(delta["toolUse"]["input"])
    return blocks


def boto3():
    import boto3

    client = boto3.client("bedrock-runtime", region_name="us-east-1")
    tools = [{"toolSpec": {"name": "fx_save", "inputSchema": {"json": SCHEMA}}}]
    messages = [{"role": "user", "content": [{"text": "Go."}]}]
    body = {"modelId": "any.model-v1:0", "messages": messages, "toolConfig": {"tools": tools}}
    assert client.count_tokens(modelId="any", input={"converse": {"messages": messages}})[
        "inputTokens"
    ]
    while True:
        if STREAMS:
            content = assembled(client.converse_stream(**body)["stream"])
        else:
            content = client.converse(**body)["output"]["message"]["content"]
        if "text" in content[0]:
            return content[0]["text"]
        results = [
            {
                "toolUseId": call["toolUseId"],
                "content": [{"text": run(call["name"], call["input"])}],
            }
            for call in (block["toolUse"] for block in content)
        ]
        messages.append({"role": "assistant", "content": content})
        messages.append({"role": "user", "content": [{"toolResult": one} for one in results]})


def ollama():
    import ollama

    assert [model.model for model in ollama.list().models] == ["scripted"]
    assert "tools" in ollama.show("any").capabilities
    assert len(ollama.embed("any", ["a", "b"]).embeddings) == 2
    tools = [{"type": "function", "function": {"name": "fx_save", "parameters": SCHEMA}}]
    messages = [{"role": "user", "content": "Go."}]
    while True:
        reply = ollama.chat("any", messages, tools=tools, stream=STREAMS)
        if STREAMS:
            reply, last = reply
            assert last.done
        message = reply.message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in (call.function for call in message.tool_calls):
            messages.append({"role": "tool", "content": run(call.name, call.arguments)})


print({"boto3": boto3, "ollama": ollama}[sys.argv[1]]())
