// SPDX-License-Identifier: GPL-2.0
// Usage: node browser.js CHECK FILE. Opens FILE in Chromium, with no network, and runs one check.
// SCREENSHOT names a PNG file to leave.
"use strict";
const assert = require("assert");
const { execSync } = require("child_process");
const { pathToFileURL } = require("url");
const { chromium } = require("playwright-core");

const ROW = 18;
const [check, file] = process.argv.slice(2);

// Reads the picture as a user does: by pointing at it. `across` runs from 0 to 1.
async function pointAt(page, across, depth, click) {
	const box = await page.locator("#flames").boundingBox();
	await page.mouse[click ? "click" : "move"](box.x + across * box.width, box.y + (depth + 0.5) * ROW);
	return page.textContent("#detail");
}

const summary = page => page.textContent("#summary");

const checks = {
	async zoom(page) {
		await page.goto(pathToFileURL(file).href);
		assert.equal(await summary(page), "1,000 samples");
		assert.equal(await pointAt(page, 0.39, 4), "parse (guest user): 400 samples, 40.00%");
		assert.equal(await pointAt(page, 0.41, 4, true), "write (guest user): 300 samples, 30.00%");
		assert.match(await pointAt(page, 0.01, 6), /^copy \(guest kernel\): 200 samples/);
		assert.match(await pointAt(page, 0.99, 7), /^exit:io \(VM exit\): 100 samples/);
		await page.keyboard.press("Escape");
		assert.match(await pointAt(page, 0.01, 4), /^parse/);
		await page.check("#inverted");
		assert.match(await pointAt(page, 0.01, 1), /^parse .* 400 samples/);
		assert.match(await pointAt(page, 0.5, 2), /^sys_write .* 200 samples/);
	},

	async search(page) {
		const colours = () => page.evaluate(row => [0, 1, 2, 3].map(i => {
			const canvas = document.getElementById("flames");
			const [across, depth] = [[0.35, 4], [0.55, 6], [0.69, 7], [0.69, 8]][i];
			return canvas.getContext("2d").getImageData(across * canvas.width, depth * row + 2, 1, 1).data.join();
		}), ROW);
		await page.goto(pathToFileURL(file).href);
		assert.equal(new Set(await colours()).size, 4, "user, kernel, exit and host differ");
		await page.fill("#search", "^(sort|copy)$");
		assert.equal(await summary(page), "Found 350 samples, 35.00% of 1,000 samples");
		assert.equal((await colours())[1], "255,92,240,255");
		await page.fill("#search", "operator(");
		assert.match(await summary(page), /^Found 0 samples/);
	},

	async filters(page) {
		await page.goto(pathToFileURL(file).href);
		await page.selectOption("#vcpu", "1");
		assert.equal(await summary(page), "200 samples");
		await page.selectOption("#process", "postgres");
		assert.equal(await pointAt(page, 0.99, 1), "postgres (VM or process): 150 samples, 100.00%");
		await page.click("#reset");
		await page.fill("#from", "0.5");
		await page.keyboard.press("Enter");
		assert.equal(await summary(page), "500 samples");
		const strip = await page.locator("#timeline").boundingBox();
		await page.mouse.move(strip.x + 0.5 * strip.width, strip.y + 9);
		await page.mouse.down();
		await page.mouse.move(strip.x + 0.7 * strip.width, strip.y + 9);
		await page.mouse.up();
		assert.match(await pointAt(page, 0.99, 6), /^copy .* 200 samples, 100.00%/);
	},

	async hostile(page) {
		await page.goto(pathToFileURL(file).href);
		await page.selectOption("#vm", { label: `a<b>&"c'` });
		assert.equal(await summary(page), "60 samples");
		assert.match(await pointAt(page, 0.1, 2), /^<\/script><script>window.pwned=1<\/script> /);
		assert.match(await pointAt(page, 0.1, 3), /^quote"\\back /);
		assert.match(await pointAt(page, 0.6, 4), /^\?\[2J\?bell /);
		assert.match(await pointAt(page, 0.9, 4), /^<img src=x onerror=window.pwned=1> /);
		await page.fill("#search", "semi;colon");
		assert.match(await summary(page), /^Found 10 samples/);
		assert.deepEqual(await page.evaluate(() => [window.pwned, document.images.length]), [undefined, 0]);
	},

	async empty(page) {
		await page.goto(pathToFileURL(file).href);
		assert.equal(await summary(page), "0 samples");
	},

	// Prints how long it takes from opening the page to its first picture.
	async time(page) {
		const session = await page.context().newCDPSession(page);
		await session.send("Performance.enable");
		await page.goto(pathToFileURL(file).href);
		const wall = await page.evaluate(() => performance.getEntriesByName("drawn")[0].startTime);
		const { metrics } = await session.send("Performance.getMetrics");
		const cpu = metrics.find(metric => metric.name === "ThreadTime").value;
		console.log(`${(wall / 1000).toFixed(2)} s, with ${cpu.toFixed(2)} s of CPU on its main thread`);
	},

	// Prints the text of speedscope's table of functions, for its first profile.
	async speedscope(page) {
		await page.goto(pathToFileURL(require.resolve("speedscope/dist/release/index.html")).href);
		await page.setInputFiles("#file", file);
		await page.getByText("Sandwich").click();
		await page.locator("tr:visible").nth(2).waitFor();
		for (const row of await page.locator("tr:visible").allInnerTexts())
			console.log(row.replace(/\s+/g, " ").trim());
	},
};

(async () => {
	const browser = await chromium.launch({
		executablePath: execSync("command -v chromium").toString().trim(),
		args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
	});
	try {
		const page = await browser.newPage({ offline: true, viewport: { width: 1280, height: 720 } });
		const faults = [];
		page.on("pageerror", error => faults.push(error));
		page.on("request", request => check === "speedscope" || request.isNavigationRequest() || faults.push(request.url()));
		await checks[check](page);
		if (process.env.SCREENSHOT)
			await page.screenshot({ path: process.env.SCREENSHOT });
		assert.deepEqual(faults, []);
	} finally {
		await browser.close();
	}
})();
