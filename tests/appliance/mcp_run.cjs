// One run through a TypeScript client, from start_run to finish_run: node mcp_run.cjs 1|2 URL TOKEN

const assert = require("node:assert/strict");

const [major, url, token] = process.argv.slice(2);
const { Client, StreamableHTTPClientTransport } =
  major === "2"
    ? require("@modelcontextprotocol/client")
    : {
        ...require("@modelcontextprotocol/sdk/client/index.js"),
        ...require("@modelcontextprotocol/sdk/client/streamableHttp.js"),
      };

async function main() {
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  const call = async (name, given = {}) => {
    const { content, isError, structuredContent } = await client.callTool({ name, arguments: given });
    assert.equal(structuredContent === undefined, url.endsWith("for=model"));
    return { ...JSON.parse(content[0].text), isError, kinds: content.map((part) => part.type) };
  };

  assert((await client.listTools()).tools.some((tool) => tool.name === "act"));
  assert((await call("screenshot")).isError);
  await call("start_run", { task: "Greet" });
  assert((await call("status", { seconds: 45 })).armed);
  assert.deepEqual((await call("screenshot")).kinds, ["text", "image"]);
  let answer = await call("act", { actions: [{ type: "type", text: "Hi" }, { type: "screenshot" }] });
  while (answer.pending) answer = await call("result", { batch: answer.batch });
  assert.deepEqual(answer.outcomes.map((outcome) => outcome.status), ["done", "done"]);
  assert.deepEqual(answer.kinds, ["text", "image", "image"]);
  await call("finish_run", { summary: "Greeted" });
  await client.close();
}

main();
