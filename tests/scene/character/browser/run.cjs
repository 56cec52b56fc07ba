// Calls functions of three.html in headless Chromium: node run.cjs CHROMIUM FOLDER < calls.json > results.json
// The page's requests are answered from disk, so no server runs and no name is looked up.
const fs = require("fs");
const path = require("path");
const { chromium } = require("playwright-core");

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
      results.push(await page.evaluate(([name, ...given]) => window[name](...given), call));
    }
    process.stdout.write(JSON.stringify(results));
  } finally {
    await browser.close();
  }
}

main(...process.argv.slice(2));
