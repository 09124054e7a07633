// Asks for all that lies beside the chat through the vendors' own libraries, and prints what came.
const model = "any";
const openai = new (require("openai").OpenAI)();
const anthropic = new (require("@anthropic-ai/sdk").Anthropic)();
const google = new (require("@google/genai").GoogleGenAI)({}).models;
const all = async (pages, field) => (await Array.fromAsync(await pages)).map(field);
const messages = [{ role: "user", content: "Go." }];

async function main() {
  const { id } = await openai.conversations.create({ items: [{ role: "user", content: "Before." }] });
  const response = await openai.responses.create({ model, input: "Go.", conversation: id });
  const text = (item) => item.content[0].text;
  const vectors = (await openai.embeddings.create({ model, input: ["a", "b", "a"], dimensions: 8 })).data;
  const got = {
    models: [
      ...(await all(openai.models.list(), (one) => one.id)),
      ...(await all(anthropic.models.list(), (one) => one.id)),
      ...(await all(google.list(), (one) => one.name)),
      (await openai.models.retrieve("mine")).id,
    ],
    conversation: await all(openai.conversations.items.list(id, { order: "asc", limit: 2 }), text),
    stored: [
      (await openai.responses.retrieve(response.id)).output_text,
      ...(await all(openai.responses.inputItems.list(response.id), text)),
      ...(await openai.responses.compact({ model, input: "Long." })).output.map(text),
    ],
    like_the_first: vectors.map(({ embedding }) => String(embedding) === String(vectors[0].embedding)),
    dimensions: [
      vectors[0].embedding.length,
      (await google.embedContent({ model, contents: "a", config: { outputDimensionality: 5 } })).embeddings[0].values.length,
    ],
    flagged: (await openai.moderations.create({ input: ["a", "b"] })).results.map((one) => one.flagged),
    counted: [
      (await openai.responses.inputTokens.count({ model, input: "Go." })).input_tokens,
      (await anthropic.messages.countTokens({ model, messages })).input_tokens,
      (await google.countTokens({ model, contents: "Go." })).totalTokens,
    ].map((count) => count > 0),
  };
  await openai.responses.delete(response.id);
  got.deleted = await openai.responses.retrieve(response.id).catch((error) => error.status);
  got.unknown = await openai.files.list().catch((error) => error.message);
  console.log(JSON.stringify(got));
}

main();
