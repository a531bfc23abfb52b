import { execFileSync } from "node:child_process";

import { chromium } from "playwright-core";

/** The Chromium on the path, or the one that CHROMIUM names. */
export function launch() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const overLoopback = ["--allow-loopback-in-peer-connection", "--disable-features=WebRtcHideLocalIpsWithMdns"];
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", ...overLoopback] });
}
