import { auth, createMCPClient, UnauthorizedError } from "@ai-sdk/mcp";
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
  const finishSignIn = (returned) =>
    auth(signIn, {
      serverUrl: url,
      authorizationCode: returned.get("code"),
      callbackState: returned.get("state") ?? undefined,
      callbackIssuer: returned.get("iss") ?? undefined,
    });
  // The documented flow, at any request: it sends the user to sign in and throws, and is repeated.
  const signedIn =
    (request) =>
    (...given) =>
      request(...given).catch(async (error) => {
        if (!((error.cause ?? error) instanceof UnauthorizedError) || !signIn?.wasStarted) throw error;
        await signIn.finish(finishSignIn);
        return request(...given);
      });
  const client = await signedIn(connect)();
  try {
    const listed = await signedIn(() => client.tools())();
    for (const served of Object.values(listed)) served.execute = signedIn(served.execute);
    const tools = { ...listed, idle: tool({ ...task.idle, inputSchema: z.object({}) }) };
    const model = createOpenAI()("gpt-4.1");
    for await (const prompt of task.messages()) {
      await generateText({ model, tools, system: task.instructions, stopWhen: stepCountIs(task.mostSteps), prompt });
    }
  } finally {
    await client.close();
  }
}
