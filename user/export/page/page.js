// SPDX-License-Identifier: GPL-2.0
// @ts-check
// The flame graph page. Names come from a guest: they only ever reach textContent and fillText.
"use strict";

/**
 * @typedef {{vm: string, vcpu: string, process: string}} Owner
 * @typedef {object} Names
 * @property {string} title
 * @property {string} unit
 * @property {number} rows
 * @property {number} nodes
 * @property {number} slices
 * @property {number} sliceNs
 * @property {[string, number, number][]} spaces name, hue, saturation
 * @property {[string, string, number][]} functions name, object, space
 * @property {Owner[]} owners
 * @property {string[]} notes
 *
 * A box stands for some nodes of the call tree: one as a rule, many in the inverted view. Its
 * children are worked out only when it is wide enough to be drawn.
 * @typedef {object} Box
 * @property {number} fn
 * @property {number} weight
 * @property {number[]} members in pairs: a node, and the weight that it brings
 * @property {Box | null} parent
 * @property {Box[]} [children]
 *
 * @typedef {{box: Box, x: number, width: number, depth: number}} Placed
 */

const ROW = 18, BOX_MIN = 0.5, DEPTH_MAX = 800, TIMELINE_HEIGHT = 48;
const FILTERS = /** @type {const} */ (["vm", "vcpu", "process"]);

const $ = (/** @type {string} */ id) => /** @type {any} */ (document.getElementById(id));
/** @type {Names} */
const names = JSON.parse($("names").textContent);
const sliceSeconds = names.sliceNs / 1e9;

/**
 * The numbers are LEB128 in base64. First each row's node and owner; then for each node from 1,
 * how far back its parent is, and its function; then for each slice of time its cells, each the
 * step to a row and a weight, ended by a step of 0.
 */
function decode() {
	const bytes = atob($("numbers").textContent);
	let at = 0;
	const next = () => {
		for (let value = 0, scale = 1; ; scale *= 128) {
			const byte = bytes.charCodeAt(at++);
			value += (byte & 127) * scale;
			if (!(byte & 128))
				return value;
		}
	};
	const rowNode = new Uint32Array(names.rows), rowOwner = new Uint32Array(names.rows);
	for (let row = 0; row < names.rows; row++) {
		rowNode[row] = next();
		rowOwner[row] = next();
	}
	const [parent, fn, firstChild, sibling] = [0, 1, 2, 3].map(() => new Uint32Array(names.nodes));
	for (let node = 1; node < names.nodes; node++) {
		parent[node] = node - next();
		fn[node] = next();
		sibling[node] = firstChild[parent[node]];
		firstChild[parent[node]] = node;
	}
	const room = (bytes.length - at) >> 1, sliceStart = [0];
	const cellRow = new Uint32Array(room), cellWeight = new Float64Array(room);
	for (let slice = 0, cell = 0; slice < names.slices; slice++) {
		for (let row = -1, step; (step = next()); cell++) {
			cellRow[cell] = row += step;
			cellWeight[cell] = next();
		}
		sliceStart.push(cell);
	}
	return { rowNode, rowOwner, parent, fn, firstChild, sibling, cellRow, cellWeight, sliceStart };
}

const data = decode();
const own = new Float64Array(names.nodes), total = new Float64Array(names.nodes);
const view = {
	from: 0,
	to: names.slices,
	/** @type {number[]} the functions from the root to the box zoomed in on */
	zoom: [],
	/** @type {boolean[]} by function */
	found: [],
	/** @type {Placed[]} */
	placed: [],
	/** by slice, then space */
	activity: new Float64Array(0),
	/** @type {Box} */
	root: { fn: 0, weight: 0, members: [], parent: null },
};

/** Adds up the cells that pass the filters. */
function weigh() {
	const { rowNode, rowOwner, cellRow, cellWeight, sliceStart, parent, fn } = data;
	const wanted = names.owners.map(owner =>
		FILTERS.every(key => !$(key).selectedIndex || $(key).value === owner[key]));
	const rowSpace = rowNode.map(node => names.functions[fn[node]][2]);
	const rowWeight = new Float64Array(names.rows), spaces = names.spaces.length;
	const activity = view.activity = new Float64Array(names.slices * spaces);

	for (let slice = 0; slice < names.slices; slice++) {
		const inRange = slice >= view.from && slice < view.to;
		for (let cell = sliceStart[slice], end = sliceStart[slice + 1]; cell < end; cell++) {
			const row = cellRow[cell];
			if (!wanted[rowOwner[row]])
				continue;
			activity[slice * spaces + rowSpace[row]] += cellWeight[cell];
			if (inRange)
				rowWeight[row] += cellWeight[cell];
		}
	}
	own.fill(0);
	rowWeight.forEach((weight, row) => { own[rowNode[row]] += weight; });
	total.set(own);
	for (let node = names.nodes - 1; node > 0; node--)
		total[parent[node]] += total[node];
	view.root = { fn: 0, weight: total[0], members: [0, total[0]], parent: null };
}

/** @param {Box} box @returns {Box[]} */
function childrenOf(box) {
	if (box.children)
		return box.children;
	/** @type {Map<number, Box>} */
	const byFunction = new Map();
	const add = (/** @type {number} */ node, /** @type {number} */ weight) => {
		if (!node || !weight)
			return;
		const fn = data.fn[node];
		let child = byFunction.get(fn);
		if (!child)
			byFunction.set(fn, child = { fn, weight: 0, members: [], parent: box });
		child.weight += weight;
		child.members.push(node, weight);
	};
	if (!$("inverted").checked)
		for (let node = data.firstChild[box.members[0]]; node; node = data.sibling[node])
			add(node, total[node]);
	else if (!box.parent)
		own.forEach((weight, node) => add(node, weight));
	else
		for (let i = 0; i < box.members.length; i += 2)
			add(data.parent[box.members[i]], box.members[i + 1]);
	const name = (/** @type {Box} */ child) => names.functions[child.fn][0];
	return box.children = [...byFunction.values()].sort(
		(a, b) => b.weight - a.weight || (name(a) < name(b) ? -1 : 1));
}

/** @param {number} width @returns {Placed[]} */
function layOut(width) {
	const placed = [{ box: view.root, x: 0, width, depth: 0 }];
	for (const fn of view.zoom) {
		const box = childrenOf(placed[placed.length - 1].box).find(child => child.fn === fn);
		if (!box)
			break;
		placed.push({ box, x: 0, width, depth: placed.length });
	}
	const scale = width / placed[placed.length - 1].box.weight;
	for (let i = placed.length - 1; i < placed.length && placed[i].depth < DEPTH_MAX; i++) {
		let x = placed[i].x;
		for (const box of childrenOf(placed[i].box)) {
			if (box.weight * scale < BOX_MIN)
				break;
			placed.push({ box, x, width: box.weight * scale, depth: placed[i].depth + 1 });
			x += box.weight * scale;
		}
	}
	return placed;
}

/** @param {number} space @param {number} light */
function colour(space, light) {
	return `hsl(${names.spaces[space][1]},${names.spaces[space][2]}%,${light}%)`;
}

/** @param {HTMLCanvasElement} canvas @param {number} height */
function prepare(canvas, height) {
	const ratio = Math.min(devicePixelRatio, 2);
	canvas.style.height = `${height}px`;
	canvas.width = canvas.clientWidth * ratio;
	canvas.height = height * ratio;
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	pen.scale(ratio, ratio);
	return pen;
}

function drawFlames() {
	view.placed = layOut($("flames").clientWidth);
	const pen = prepare($("flames"), (view.placed[view.placed.length - 1].depth + 1) * ROW);
	pen.font = "12px monospace";
	const charWidth = pen.measureText("m").width;
	for (const { box, x, width, depth } of view.placed) {
		const [name, , space] = names.functions[box.fn];
		const room = Math.floor((width - 6) / charWidth);
		pen.globalAlpha = depth < view.zoom.length ? 0.55 : 1;
		pen.fillStyle = view.found[box.fn] ? "#ff5cf0" : colour(space, 68 + box.fn * 7 % 13);
		pen.fillRect(x, depth * ROW, width > 2 ? width - 1 : width, ROW - 1);
		pen.fillStyle = "#000";
		if (room >= 3)
			pen.fillText(name.length > room ? `${name.slice(0, room - 1)}\u2026` : name,
				x + 3, depth * ROW + 13, width - 6);
	}
}

function drawTimeline() {
	const pen = prepare($("timeline"), TIMELINE_HEIGHT), spaces = names.spaces.length;
	const width = $("timeline").clientWidth / names.slices;
	const columns = Array.from({ length: names.slices },
		(_, slice) => view.activity.subarray(slice * spaces, (slice + 1) * spaces));
	const scale = TIMELINE_HEIGHT / Math.max(1, ...columns.map(c => c.reduce((a, b) => a + b)));
	columns.forEach((column, slice) => {
		let y = TIMELINE_HEIGHT;
		pen.globalAlpha = slice >= view.from && slice < view.to ? 1 : 0.25;
		column.forEach((weight, space) => {
			pen.fillStyle = colour(space, 62);
			pen.fillRect(slice * width, y -= weight * scale, width, weight * scale);
		});
	});
}

/** @param {number} weight */
function amount(weight) {
	const share = total[0] ? 100 * weight / total[0] : 0;
	return `${weight.toLocaleString("en")} ${names.unit}, ${share.toFixed(2)}%`;
}

/** Marks the functions that match, and counts each sample that has one once. */
function search() {
	const text = $("search").value;
	let pattern = /(?!)/, weight = 0;
	try {
		pattern = new RegExp(text, "i");
	} catch {
		// Text such as "operator(" is still found as it stands.
	}
	view.found = text ? names.functions.map(([name], fn) =>
		fn > 0 && (name.includes(text) || pattern.test(name))) : [];
	const inside = new Uint8Array(text ? names.nodes : 0);
	for (let node = 1; node < inside.length; node++)
		if ((inside[node] = inside[data.parent[node]] | Number(view.found[data.fn[node]])))
			weight += own[node];
	$("summary").textContent = (text ? `Found ${amount(weight)} of ` : "") +
		`${total[0].toLocaleString("en")} ${names.unit}`;
	drawFlames();
}

function update() {
	$("from").value = Number((view.from * sliceSeconds).toPrecision(4));
	$("to").value = Number((view.to * sliceSeconds).toPrecision(4));
	weigh();
	drawTimeline();
	search();
}

/** @param {number} from @param {number} to in slices; an empty range means all */
function setRange(from, to) {
	const [a, b] = [from, to].map(slice => Math.max(0, Math.min(names.slices, Math.round(slice))));
	[view.from, view.to] = a === b ? [0, names.slices] : [Math.min(a, b), Math.max(a, b)];
}

/** @param {MouseEvent} event @returns {Box | undefined} */
function boxAt({ offsetX, offsetY }) {
	return view.placed.find(({ x, width, depth }) =>
		depth === Math.floor(offsetY / ROW) && offsetX >= x && offsetX < x + width)?.box;
}

/** @param {Box | undefined} box */
function describe(box) {
	const [name, object, space] = names.functions[box?.fn ?? 0];
	const place = [names.spaces[space][0], object].filter(Boolean).join(", ");
	$("detail").textContent = box ? `${name}${box.fn ? ` (${place})` : ""}: ${amount(box.weight)}` :
		"Point at a box to read it, click to zoom in, and press Esc to zoom out.";
}

/** @param {Box | null | undefined} box */
function zoomTo(box) {
	for (view.zoom = []; box?.parent; box = box.parent)
		view.zoom.unshift(box.fn);
	drawFlames();
}

function fillIn() {
	document.title = $("title").textContent = names.title;
	$("notes").textContent = names.notes.join("\n");
	names.spaces.forEach(([name], space) => {
		const entry = document.createElement("span"), swatch = document.createElement("i");
		swatch.style.background = colour(space, 72);
		entry.append(swatch, name);
		$("summary").before(entry);
	});
	const order = new Intl.Collator("en", { numeric: true }).compare;
	for (const key of FILTERS) {
		$(key).add(new Option("all"));
		for (const value of [...new Set(names.owners.map(owner => owner[key]))].sort(order))
			$(key).add(new Option(key === "vcpu" && value === "-1" ? "none" : value, value));
	}
	describe(undefined);
}

function listenToTimeline() {
	const timeline = /** @type {HTMLCanvasElement} */ ($("timeline"));
	const sliceAt = (/** @type {MouseEvent} */ e) => e.offsetX / timeline.clientWidth * names.slices;
	timeline.onpointerdown = down => {
		const start = sliceAt(down);
		timeline.setPointerCapture(down.pointerId);
		timeline.onpointermove = move => { setRange(start, sliceAt(move)); drawTimeline(); };
		timeline.onpointerup = up => {
			timeline.onpointermove = timeline.onpointerup = null;
			setRange(start, sliceAt(up));
			update();
		};
	};
	$("from").onchange = $("to").onchange = () => {
		setRange($("from").value / sliceSeconds, $("to").value / sliceSeconds);
		update();
	};
}

function listen() {
	const flames = /** @type {HTMLCanvasElement} */ ($("flames"));
	flames.onmousemove = event => describe(boxAt(event));
	flames.onclick = event => boxAt(event) && zoomTo(boxAt(event));
	FILTERS.forEach(key => { $(key).onchange = update; });
	$("search").oninput = search;
	$("inverted").onchange = () => { view.zoom = []; update(); };
	$("reset").onclick = () => {
		FILTERS.forEach(key => { $(key).selectedIndex = 0; });
		$("search").value = "";
		$("inverted").checked = false;
		view.zoom = [];
		setRange(0, 0);
		update();
	};
	addEventListener("keydown", event => event.key === "Escape" && zoomTo(null));
	new ResizeObserver(() => { drawTimeline(); drawFlames(); }).observe($("title"));
	listenToTimeline();
}

fillIn();
update();
listen();
performance.mark("drawn");
