import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import { auth, MCPClient, UnauthorizedError } from "@mastra/mcp";
import { z } from "zod";

function withNeighbour(fx, target) {
  if (!target) return { fx };
  const [command, ...args] = target.command ?? [];
  const neighbour = target.url ? { url: new URL(target.url) } : { command, args };
  return target.first ? { neighbour, fx } : { fx, neighbour };
}

export async function main(task) {
  const { url, command, args, signIn } = task;
  const fx = url ? { url: new URL(url), authProvider: signIn } : { command, args };
  const mcp = new MCPClient({ servers: withNeighbour(fx, task.neighbour) });
  const finishSignIn = () =>
    signIn.finish((returned) =>
      auth(signIn, {
        serverUrl: url,
        authorizationCode: returned.get("code"),
        iss: returned.get("iss") ?? undefined,
      }),
    );
  // Any call may send the user to sign in and throw. Its application then finishes, and repeats it.
  const signedIn =
    (execute) =>
    (...given) =>
      execute(...given).catch(async (error) => {
        if (!(error instanceof UnauthorizedError) || !signIn?.wasStarted) throw error;
        await finishSignIn();
        return execute(...given);
      });
  try {
    let tools = await mcp.listTools();
    // The first attempt sends the user to sign in, and finds no tools.
    if (signIn?.wasStarted) {
      await finishSignIn();
      tools = await mcp.listTools();
    }
    for (const served of signIn ? Object.values(tools) : []) served.execute = signedIn(served.execute);
    const agent = new Agent({
      id: "assistant",
      name: "Assistant",
      instructions: task.instructions,
      // Mastra keeps one client for each model and key, and each cell has a model of its own.
      model: { id: "openai/gpt-4.1", apiKey: `dummy-${crypto.randomUUID()}` },
      tools: { ...tools, idle: createTool({ id: "idle", ...task.idle, inputSchema: z.object({}) }) },
    });
    for await (const message of task.messages()) {
      await agent.generate(message, { maxSteps: task.mostSteps });
    }
  } finally {
    await mcp.disconnect();
  }
}
