import { auth, createMCPClient } from "@ai-sdk/mcp";
import { Experimental_StdioMCPTransport as StdioTransport } from "@ai-sdk/mcp/mcp-stdio";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";

export async function main(task) {
  const { url, command, args, signIn } = task;
  const connect = () =>
    createMCPClient({
      transport: url ? { type: "http", url, authProvider: signIn } : new StdioTransport({ command, args }),
    });
  // The documented flow: the first attempt sends the user to sign in, and throws.
  const client = await connect().catch(async (error) => {
    if (!signIn?.wasStarted) throw error;
    await signIn.finish((returned) =>
      auth(signIn, {
        serverUrl: url,
        authorizationCode: returned.get("code"),
        callbackState: returned.get("state") ?? undefined,
        callbackIssuer: returned.get("iss") ?? undefined,
      }),
    );
    return connect();
  });
  try {
    const tools = { ...(await client.tools()), idle: tool({ ...task.idle, inputSchema: z.object({}) }) };
    const model = createOpenAI()("gpt-4.1");
    for await (const prompt of task.messages()) {
      await generateText({ model, tools, system: task.instructions, stopWhen: stepCountIs(task.mostSteps), prompt });
    }
  } finally {
    await client.close();
  }
}
