import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, test } from "node:test";

import { Recorder } from "pgtp/recorder";

import { carry, listen, PGTP, settled } from "./support.js";

const folder = mkdtempSync(`${tmpdir()}/pgtp-`);
after(() => rmSync(folder, { recursive: true }));

test("the program reads a recording, which holds no secret", async (t) => {
  const path = `${folder}/match.pcap`;
  const recorder = new Recorder(path);
  const [socket, peer] = await settled(await listen(t, { recorder }));
  await carry(peer, socket, [Buffer.alloc(70_000), Buffer.alloc(2 ** 20 + 1)]);
  await carry(socket, peer, ["input"]);
  await carry(peer, socket, ["password"], { compress: false });
  await carry(socket, peer, ["password", Buffer.from("password")], { compress: false });
  assert.deepEqual(await recorder.close(), { messages: 3, dropped: 1 });

  const flows = JSON.parse(execFileSync(PGTP, ["flows", path, "--json"]));
  assert.deepEqual(flows.map(({ source, packets, bytes }) => [source, packets, bytes]).sort(), [
    ["[fd70:6774:7000:1::1]:50000", 1, 5],
    ["[fd70:6774:7000::1]:7700", 2, 70_005],
  ]);
  assert.ok(!readFileSync(path).includes("password"));
  assert.equal(statSync(path).mode & 0o777, 0o600);
  assert.throws(() => new Recorder(path), { code: "EEXIST" });
});

test("recording stops for good at the file's limit", async () => {
  const recorder = new Recorder(`${folder}/short.pcap`, { maxFileBytes: 200 });
  const record = recorder.connection("unreliable");
  for (const length of [10, 100, 1]) record("down", Buffer.alloc(length));
  assert.deepEqual(await recorder.close(), { messages: 1, dropped: 2 });
  assert.equal(statSync(`${folder}/short.pcap`).size, 24 + 64 + 10);
});
