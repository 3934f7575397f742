// Runs tests and reports to run.py. The query has `filter`, `cases`, `seed`, and `share` of `shares`.

const query = Object.fromEntries(new URLSearchParams(location.search));
const post = (path, body) => fetch(path, { method: "POST", body });

// A panic never settles its test's promise, so the panic hook ends the run through this.
globalThis.abortRun = (message) => post("/failed", message);
addEventListener("error", (event) => abortRun(event.message));
addEventListener("unhandledrejection", (event) => abortRun(String(event.reason)));

// Counts the buffers that have been created and not destroyed.
const live = new Set();
const { createBuffer } = GPUDevice.prototype;
const { destroy } = GPUBuffer.prototype;
GPUDevice.prototype.createBuffer = function (descriptor) {
  const buffer = createBuffer.call(this, descriptor);
  live.add(buffer);
  return buffer;
};
GPUBuffer.prototype.destroy = function () {
  live.delete(this);
  destroy.call(this);
};
globalThis.liveBuffers = () => live.size;

// The example page shows the tokens that samples/answers.txt has.
async function example() {
  const answers = await (await fetch("../../samples/answers.txt")).text();
  const answer = (command) => {
    const output = answers.split(`$ argreduce ${command}\n`)[1].split("$")[0];
    return output.trim().split("\n").map((line) => line.split(" "));
  };
  const [first] = answer("argmax logits-bf16.safetensors --axis -1 --tie first");
  const [last] = answer("argmax logits-bf16.safetensors --axis -1 --tie last");
  const best = answer("topk logits-bf16.safetensors -k 50 --tie first");
  const expected = first.map((token, row) => [token, last[row], best[row].slice(0, 5).join(" ")]);

  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.src = "../example/index.html";
  const element = (id) => frame.contentDocument.getElementById(id);
  while (element("status")?.ariaBusy !== "false") {
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  const shown = [...element("tokens").rows].map((row) => [...row.cells].map((cell) => cell.textContent));
  if (JSON.stringify(shown) !== JSON.stringify(expected)) {
    throw new Error(`${element("status").textContent} It shows ${JSON.stringify(shown)}`);
  }
  return element("status").textContent;
}

const { default: init, names, run } = await import("../pkg/argreduce_browser_tests.js");
await init();
const tests = [["example", example], ...names().map((name) => [name, () => run(name, +query.cases, BigInt(query.seed))])]
  .filter(([name]) => name.includes(query.filter))
  .filter((_, number) => number % query.shares === +query.share);

const failed = [];
for (const [name, test] of tests) {
  const start = performance.now();
  let verdict = "ok";
  const text = await test().catch((error) => {
    failed.push(name);
    verdict = "FAILED";
    return error.message;
  });
  const seconds = ((performance.now() - start) / 1000).toFixed(1);
  await post("/log", `test ${name} ... ${verdict} (${seconds} s)\n${text}`.trim());
}
await (failed.length > 0 ? post("/failed", failed.join(", ")) : post("/passed", tests.length));
