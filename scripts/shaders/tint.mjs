// Makes a pipeline of each WGSL file with Dawn, whose compiler, Tint, is Chrome's. It needs no GPU.
//
// usage: node tint.mjs FOLDER-OF-NODE-MODULES, with a path on each line of standard input

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const { create } = await import(pathToFileURL(join(process.argv[2], "webgpu/index.js")));
const gpu = create(["backend=null"]);
// The device has WebGPU's default limits, and no feature.
const device = await (await gpu.requestAdapter()).requestDevice();

const paths = readFileSync(0, "utf8").split("\n").filter(Boolean);
let refused = 0;
for (const path of paths) {
  device.pushErrorScope("validation");
  const module = device.createShaderModule({ code: readFileSync(path, "utf8") });
  // A pipeline is also held to the limits. Only a device with higher ones is given larger workgroups.
  if (Number(path.match(/threads=(\d+)/)[1]) <= device.limits.maxComputeInvocationsPerWorkgroup) {
    device.createComputePipeline({ layout: "auto", compute: { module } });
  }
  const error = await device.popErrorScope();
  if (error) {
    console.log(`${path}\n${error.message}`);
    refused += 1;
  }
}
console.log(`tint took ${paths.length - refused} of ${paths.length} shaders`);
process.exit(refused > 0 || paths.length === 0 ? 1 : 0);
