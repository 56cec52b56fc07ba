// Opens reports, and calls functions of three.html, in headless Chromium: node run.cjs CHROMIUM FOLDER < calls.json > results.json
// The page's requests are answered from disk, so no server runs and no name is looked up.
const fs = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");
const { chromium } = require("playwright-core");

// In the page: the slider passes its middle, and comes to a frame some milliseconds later.
async function drag([frame, pause]) {
  const slider = document.querySelector("input");
  const move = (value) => ((slider.value = value), slider.dispatchEvent(new Event("input")));
  const wait = (time) => new Promise((resolve) => setTimeout(resolve, time));
  move((Number(slider.min) + Number(slider.max)) >> 1);
  await wait(pause);
  move(frame);
  await wait(100);
}

// The player's picture on some frames, straight from the disk, and whether it then plays on.
async function report(browser, file, frames) {
  const page = await browser.newPage({ viewport: { width: 900, height: 600 }, offline: true });
  page.on("pageerror", (error) => console.error(error));
  await page.goto(pathToFileURL(file).href);
  const shows = (frame) => page.waitForFunction((number) => document.querySelector("output").value == number, frame);
  const states = [];
  await shows(await page.getAttribute("input", "min"));
  for (const frame of frames) {
    for (const pause of [0, 4, 8, 12, 16, 24]) {
      await page.evaluate(drag, [frame, pause]);
      await shows(frame);
    }
    states.push({ picture: await page.evaluate(() => document.querySelector("canvas").toDataURL().split(",")[1]) });
  }
  await page.click("button");
  await page.waitForFunction((number) => document.querySelector("output").value != number, frames.at(-1));
  return states;
}

async function main(executablePath, folder) {
  const roots = { page: __dirname, modules: process.env.NODE_PATH, files: folder };
  const args = ["--enable-unsafe-swiftshader", "--host-resolver-rules=MAP * ~NOTFOUND"];
  const browser = await chromium.launch({ executablePath, args });
  try {
    const page = await browser.newPage();
    page.on("pageerror", (error) => console.error(error));
    await page.route("http://localhost/**", (route) => {
      const [, root, ...rest] = decodeURIComponent(new URL(route.request().url()).pathname).split("/");
      return route.fulfill({ path: path.join(roots[root], ...rest) });
    });
    await page.goto("http://localhost/page/three.html");
    const results = [];
    for (const call of JSON.parse(fs.readFileSync(0, "utf-8"))) {
      if (call[0] === "report") results.push(await report(browser, path.join(folder, call[1]), call[2]));
      else results.push(await page.evaluate(([name, ...given]) => window[name](...given), call));
    }
    process.stdout.write(JSON.stringify(results));
  } finally {
    await browser.close();
  }
}

main(...process.argv.slice(2));
