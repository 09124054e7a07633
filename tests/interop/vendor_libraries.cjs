// Holds one conversation through a vendor's own library: node vendor_libraries.cjs API [stream]
// It runs each tool that the model calls, and prints the model's last words.
const [api, stream] = process.argv.slice(2);
const model = "any";
const schema = { type: "object", properties: { n: { type: "integer" } } };
const run = (name, args) => `${name} got ${args.n}`;

const conversations = {
  async chat() {
    const { completions } = new (require("openai").OpenAI)().chat;
    const tools = [{ type: "function", function: { name: "fx_save", parameters: schema } }];
    const messages = [{ role: "user", content: "Go." }];
    for (;;) {
      const body = { model, messages, tools };
      const reply = await (stream ? completions.stream(body).finalChatCompletion() : completions.create(body));
      const { message } = reply.choices[0];
      if (!message.tool_calls?.length) return message.content;
      messages.push(message);
      for (const { id, function: call } of message.tool_calls) {
        messages.push({ role: "tool", tool_call_id: id, content: run(call.name, JSON.parse(call.arguments)) });
      }
    }
  },
  async responses() {
    const { responses } = new (require("openai").OpenAI)();
    const body = { model, input: "Go.", tools: [{ type: "function", name: "fx_save", parameters: schema }] };
    for (;;) {
      const reply = await (stream ? responses.stream(body).finalResponse() : responses.create(body));
      const calls = reply.output.filter((item) => item.type === "function_call");
      if (!calls.length) return reply.output[0].content[0].text;
      body.previous_response_id = reply.id;
      body.input = calls.map(({ call_id, name, arguments: text }) => ({
        type: "function_call_output",
        call_id,
        output: run(name, JSON.parse(text)),
      }));
    }
  },
  async messages() {
    const client = new (require("@anthropic-ai/sdk").Anthropic)().messages;
    const messages = [{ role: "user", content: "Go." }];
    for (;;) {
      const body = { model, max_tokens: 100, messages, tools: [{ name: "fx_save", input_schema: schema }] };
      const { content, stop_reason } = await (stream ? client.stream(body).finalMessage() : client.create(body));
      if (stop_reason !== "tool_use") return content[0].text;
      const results = content.map(({ id, name, input }) => ({
        type: "tool_result",
        tool_use_id: id,
        content: run(name, input),
      }));
      messages.push({ role: "assistant", content }, { role: "user", content: results });
    }
  },
  async gemini() {
    const tools = [{ functionDeclarations: [{ name: "fx_save", parametersJsonSchema: schema }] }];
    const chat = new (require("@google/genai").GoogleGenAI)({}).chats.create({ model, config: { tools } });
    for (let message = "Go."; ; ) {
      const [reply] = stream
        ? await Array.fromAsync(await chat.sendMessageStream({ message }))
        : [await chat.sendMessage({ message })];
      if (!reply.functionCalls) return reply.text;
      message = reply.functionCalls.map(({ name, args }) => ({
        functionResponse: { name, response: { output: run(name, args) } },
      }));
    }
  },
};

conversations[api]().then(console.log);
