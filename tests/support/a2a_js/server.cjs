// A small agent on the official JavaScript server. It shouts its input back, a word at a time, and counts
// the turns of each context. Prints its port. Agents: /streaming, /polling (no streams), /rest, /old (0.3).
const express = require("express");
const sdk = require("@a2a-js/sdk");
const { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } = require("@a2a-js/sdk/server");
const { UserBuilder, agentCardHandler, jsonRpcHandler, restHandler } = require("@a2a-js/sdk/server/express");

const turns = new Map();

const executor = {
  async execute({ userMessage, taskId, contextId, task }, bus) {
    const text = userMessage.parts[0].content.value;
    const message = (said) => ({ messageId: `${taskId}-reply`, role: "ROLE_AGENT", parts: [{ text: said }] });
    const end = (state, said) => {
      const status = { state, message: said && message(said) };
      bus.publish(AgentEvent.statusUpdate(sdk.TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status })));
      bus.finished();
    };
    if (text === "hello") {
      bus.publish(AgentEvent.message(sdk.Message.fromJSON({ ...message("Hello to you."), contextId })));
      return bus.finished();
    }
    const status = { state: "TASK_STATE_WORKING" };
    bus.publish(AgentEvent.task(task ?? sdk.Task.fromJSON({ id: taskId, contextId, status })));
    if (text === "fail") return end("TASK_STATE_FAILED", "Out of ink.");
    if (text === "book a table") return end("TASK_STATE_INPUT_REQUIRED", "For how many?");
    if (task) return end("TASK_STATE_COMPLETED", `Booked for ${text}.`);
    turns.set(contextId, (turns.get(contextId) ?? 0) + 1);
    const pieces = [`${turns.get(contextId)}:`, ...text.toUpperCase().split(" ").map((word) => ` ${word}`)];
    for (const [place, piece] of pieces.entries()) {
      await new Promise((resolve) => setTimeout(resolve, 5));
      const chunk = { taskId, contextId, artifact: { artifactId: "shout", parts: [{ text: piece }] } };
      bus.publish(AgentEvent.artifactUpdate(sdk.TaskArtifactUpdateEvent.fromJSON({ ...chunk, append: place > 0 })));
    }
    return end("TASK_STATE_COMPLETED");
  },
  async cancelTask() {},
};

const app = express();
const listener = app.listen(0, "127.0.0.1", () => {
  const { port } = listener.address();
  for (const name of ["streaming", "polling", "rest", "old"]) {
    const card = sdk.AgentCard.fromJSON({
      name,
      description: "Shouts.",
      version: "1",
      supportedInterfaces: [
        {
          url: `http://127.0.0.1:${port}/${name}`,
          protocolBinding: name === "rest" ? "HTTP+JSON" : "JSONRPC",
          protocolVersion: name === "old" ? "0.3" : "1.0",
        },
      ],
      capabilities: { streaming: name !== "polling" },
      defaultInputModes: ["text/plain"],
      defaultOutputModes: ["text/plain"],
    });
    const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
    const legacyCompat = { enabled: name === "old" };
    const transport = name === "rest" ? restHandler : jsonRpcHandler;
    app.use(`/${name}/${sdk.AGENT_CARD_PATH}`, agentCardHandler({ agentCardProvider: requestHandler, legacyCompat }));
    app.use(`/${name}`, transport({ requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat }));
  }
  console.log(port);
});
