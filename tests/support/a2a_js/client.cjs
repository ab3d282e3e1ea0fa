// Drives an agent with the official JavaScript client, and prints what it saw as JSON.
// Usage: node client.cjs AGENT_URL 1.0|0.3 QUESTION FOLLOW_UP SLOW_QUESTION
const { randomUUID } = require("node:crypto");
const { SendMessageRequest, StreamResponse, Task } = require("@a2a-js/sdk");
const { Client, ClientFactory } = require("@a2a-js/sdk/client");
const { LegacyJsonRpcTransport } = require("@a2a-js/sdk/compat/v0_3/client");

const [url, protocol, question, followUp, slowQuestion] = process.argv.slice(2);

function request(text, { contextId, returnImmediately } = {}) {
  return SendMessageRequest.fromJSON({
    message: { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }], contextId },
    configuration: { returnImmediately },
  });
}

async function connect() {
  const client = await new ClientFactory().createFromUrl(`${url}/`);
  if (protocol === "1.0") return client;
  const card = await client.getAgentCard();
  const endpoint = card.supportedInterfaces.find((offered) => offered.protocolVersion === protocol).url;
  return new Client(new LegacyJsonRpcTransport({ endpoint }), card);
}

async function main() {
  const client = await connect();
  const sent = await client.sendMessage(request(question));
  const streamed = [];
  for await (const update of client.sendMessageStream(request(followUp, { contextId: sent.contextId }))) {
    streamed.push(StreamResponse.toJSON(update));
  }
  const fetched = await client.getTask({ id: sent.id });
  const slow = await client.sendMessage(request(slowQuestion, { returnImmediately: true }));
  const cancelled = await client.cancelTask({ id: slow.id });
  const tasks = Object.entries({ sent, fetched, slow, cancelled }).map(([k, task]) => [k, Task.toJSON(task)]);
  console.log(JSON.stringify({ protocol: client.protocolVersion, streamed, ...Object.fromEntries(tasks) }));
}

main();
