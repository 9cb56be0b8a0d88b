// A chat route on the `ai` package. It takes its model's base URL as an argument, and prints its own port.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { convertToModelMessages, stepCountIs, streamText, tool, validateUIMessages } from "ai";
import { z } from "zod";

const model = createOpenAICompatible({ name: "scripted", baseURL: process.argv[2] })("scripted");
const giving = (status, more = {}) =>
  tool({ inputSchema: z.object({ order_id: z.string() }), execute: async () => ({ status }), ...more });
const tools = {
  find_order: giving("delivered"),
  refund: giving("refunded"),
  cancel: giving("cancelled"),
  pay: giving("paid", { needsApproval: true }),
};

const server = createServer(async (request, response) => {
  try {
    const { messages, steps = 5, sendFinish = true } = await json(request);
    const result = streamText({
      model,
      tools,
      messages: await convertToModelMessages(await validateUIMessages({ messages, tools })),
      stopWhen: stepCountIs(steps),
      maxRetries: 0,
      onError: () => {},
    });
    await result.pipeUIMessageStreamToResponse(response, { sendFinish });
  } catch (error) {
    if (response.headersSent) response.destroy();
    else response.writeHead(400).end(String(error));
  }
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
