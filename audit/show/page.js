// Shows the story that json.c wrote. Its strings are hostile, so they only ever become text nodes.
// Only the rows in sight are in the document, which keeps a log of any size quick.
'use strict';

const ROW_HEIGHT = 24;
const DEEPEST_INDENT = 20;
const LONGEST_CHAIN = 12;
// A process with more events than this starts with its ordinary ones folded.
const MOST_OPEN_EVENTS = 12;
const CASES_AT_FIRST = 6;

const byId = (id) => document.getElementById(id);
const story = JSON.parse(byId('story').textContent);
const titles = new Map(story.findings.map((finding) => [finding.kind, finding.title]));
const list = byId('list');

const view = {
	isTree: true,
	query: '',
	filter: '',
	rows: [],
	chosen: null,
};

function element(tag, className, ...children)
{
	const made = document.createElement(tag);

	made.className = className;
	made.append(...children);
	return made;
}

function counted(count, word, ending = 's')
{
	return `${count.toLocaleString('en')} ${word}${count === 1 ? '' : ending}`;
}

// A row is a process, an event, or the group of a busy process's ordinary events. `above` is the
// row that it folds into, and `below` has the rows that fold into it.
const root = {
	below: [],
	depth: -1
};

function attach(row, above)
{
	row.above = above;
	row.depth = above.depth + 1;
	above.below.push(row);
}

function processOf(id)
{
	return story.processes[id - 1];
}

function attachEvents(process)
{
	const ordinary = process.events.filter((event) => !event.finding);
	const group = {text: counted(ordinary.length, 'event'), below: [], isFolded: true};
	const isBusy = ordinary.length > MOST_OPEN_EVENTS;

	if (isBusy)
		attach(group, process);
	for (const event of process.events)
		attach(event, isBusy && !event.finding ? group : process);
}

function buildTree()
{
	const strays = {text: '(other events)', isProcess: true, events: [], below: []};

	for (const process of story.processes) {
		const text = process.command ?? '(a fork)';

		Object.assign(process, {text, isProcess: true, events: [], below: []});
	}
	for (const event of story.events) {
		if (event.class !== 'process' || event.finding)
			(processOf(event.process) ?? strays).events.push(event);
	}
	for (const process of story.processes) {
		attach(process, processOf(process.parent) ?? root);
		attachEvents(process);
	}
	attach(strays, root);
	attachEvents(strays);
}

// Every row of the tree, each before those below it. With no recursion, since a log chooses the
// depth.
function flatten()
{
	const rows = [];

	for (const stack = [...root.below].reverse(); stack.length > 0;) {
		const row = stack.pop();

		rows.push(row);
		for (let i = (row.below?.length ?? 0) - 1; i >= 0; i--)
			stack.push(row.below[i]);
	}
	for (let i = rows.length - 1; i >= 0; i--)
		rows[i].above.hasFinding ||= rows[i].hasFinding || Boolean(rows[i].finding);
	return rows;
}

buildTree();

const treeRows = flatten();

function matches(row)
{
	const {filter, query} = view;

	if (filter && row.class !== filter && !row[filter])
		return false;
	row.searched ??= [row.text, row.path, row.script, row.pid].join('\n').toLowerCase();
	return row.searched.includes(query);
}

// A search shows what matches, and the rows that those fold into.
function selectTreeRows()
{
	const isNarrowed = view.query || view.filter;
	let foldedDepth = Infinity;

	for (const row of treeRows)
		row.isWanted = !isNarrowed || matches(row);
	for (let i = treeRows.length - 1; i >= 0; i--)
		treeRows[i].above.isWanted ||= treeRows[i].isWanted;
	return treeRows.filter((row) => {
		if (row.depth > foldedDepth || !row.isWanted)
			return false;
		foldedDepth = isFolded(row) ? row.depth : Infinity;
		return true;
	});
}

// What is folded during a search is apart from what is folded without one.
function foldKey()
{
	return view.query || view.filter ? 'isFoldedInSearch' : 'isFolded';
}

function isFolded(row)
{
	return Boolean(row[foldKey()]);
}

function highlighted(text)
{
	const at = view.query ? text.toLowerCase().indexOf(view.query) : -1;
	const end = at + view.query.length;

	if (at < 0)
		return [text];
	return [text.slice(0, at), element('mark', '', text.slice(at, end)), text.slice(end)];
}

function seconds(event)
{
	return (event.ms / 1000).toFixed(3);
}

function tagsOf(row)
{
	const tags = [
		row.isProcess && row.pid && `pid ${row.pid}`,
		row.isProcess && row.depth > DEEPEST_INDENT && `${row.depth} deep`,
		row.dropped && 'dropped',
		row.status && `status ${row.status}`,
		row.signal && `signal ${row.signal}`,
		row.count && counted(row.count, 'time'),
		row.excuse && 'not counted',
	].filter(Boolean).map((text) => element('span', 'tag', text));

	if (row.hasFinding && isFolded(row))
		tags.push(element('span', 'tag bad', 'has findings'));
	return tags;
}

function drawRow(row)
{
	const made = element('div', 'row');
	const arrow = isFolded(row) ? '\u25b8' : '\u25be';
	const sign = row.below?.length ? arrow : row.finding ? '!' : '';

	made.classList.toggle('process', Boolean(row.isProcess));
	made.classList.toggle('bad', Boolean(row.finding));
	made.setAttribute('role', 'option');
	made.setAttribute('aria-selected', row === view.chosen);
	made.append(element('span', 'twist', sign));
	if (view.isTree) {
		made.style.paddingLeft = `${10 + 16 * Math.min(row.depth, DEEPEST_INDENT)}px`;
	} else {
		made.append(element('span', 'time', seconds(row)));
		made.append(element('span', 'who', processOf(row.process)?.text ?? row.pid ?? ''));
	}
	made.append(element('span', 'text', ...highlighted(row.text)), ...tagsOf(row));
	made.onclick = () => choose(row, row.below ? !isFolded(row) : false);
	return made;
}

function draw()
{
	const first = Math.floor(list.scrollTop / ROW_HEIGHT);
	const count = Math.ceil(list.clientHeight / ROW_HEIGHT) + 1;

	byId('rows').style.transform = `translateY(${first * ROW_HEIGHT}px)`;
	byId('rows').replaceChildren(...view.rows.slice(first, first + count).map(drawRow));
}

function refresh()
{
	view.rows = view.isTree ? selectTreeRows() : story.events.filter(matches);
	byId('extent').style.height = `${view.rows.length * ROW_HEIGHT}px`;
	byId('shown').textContent = counted(view.rows.length, 'row');
	byId('tree').setAttribute('aria-pressed', view.isTree);
	byId('timeline').setAttribute('aria-pressed', !view.isTree);
	byId('fold').hidden = byId('unfold').hidden = !view.isTree;
	draw();
}

function drawChain(commands)
{
	const links = commands.flatMap((command) => [' \u203a ', element('span', '', command)]);

	return element('div', 'chain', ...links.slice(1));
}

function chainOf(process)
{
	const commands = [];

	for (; process; process = processOf(process.parent)) {
		if (process.command)
			commands.push(process.command);
	}
	commands.reverse();
	if (commands.length > LONGEST_CHAIN) {
		const skipped = commands.length - LONGEST_CHAIN + 1;

		commands.splice(1, skipped, `(${skipped} more)`);
	}
	return commands;
}

function describe(row)
{
	const chain = chainOf(row.isProcess ? row : processOf(row.process));
	const facts = [
		[row.isProcess ? 'Command' : 'Event', row.text],
		['Finding', titles.get(row.finding)],
		['Not counted', row.excuse],
		['Program', row.path],
		['Script', row.script],
		['Files', row.changes && counted(row.changes, 'change')],
		[
			'When',
			row.line && `${seconds(row)} s into its run, at line ${row.line} of the log`
		],
		['Chain', chain.length > 0 && drawChain(chain)],
	].filter(([, value]) => value);

	byId('detail').replaceChildren(...facts.flatMap(
		([name, value]) => [element('dt', '', name), element('dd', '', value)]));
}

function choose(row, folds = isFolded(row))
{
	view.chosen = row;
	row[foldKey()] = folds;
	describe(row);
	refresh();
}

function scrollToChosen(margin)
{
	const top = view.rows.indexOf(view.chosen) * ROW_HEIGHT;
	const least = top + ROW_HEIGHT + margin - list.clientHeight;

	list.scrollTop = Math.min(Math.max(list.scrollTop, least), top - margin);
	draw();
}

function reveal(row)
{
	view.query = view.filter = byId('search').value = byId('filter').value = '';
	view.isTree ||= Boolean(row.isProcess);
	view.isTree &&= Boolean(row.above);
	for (let above = row.above; above; above = above.above)
		above.isFolded = false;
	choose(row);
	scrollToChosen(list.clientHeight / 3);
	list.scrollIntoView({block: 'nearest'});
}

function drawCases(cases)
{
	const groups = new Map();

	for (const each of cases) {
		const key = each.chain.join('\n');
		const button = element('button', 'case', each.object);

		button.onclick = () => {
			const row = story.events.find((event) => event.line === each.line) ??
				    processOf(each.process);

			if (row)
				reveal(row);
		};
		if (!groups.has(key))
			groups.set(key, [drawChain(each.chain)]);
		groups.get(key).push(button);
	}
	return [...groups.values()].flat();
}

function drawFinding({title, cases, cases_omitted: omitted})
{
	const total = cases.length + omitted;
	const count = element('span', 'faint', total > 1 ? counted(total, 'case') : '');
	const body = element('div', '', ...drawCases(cases.slice(0, CASES_AT_FIRST)));
	const made = element('details', 'finding', element('summary', '', title, count), body);

	if (cases.length > CASES_AT_FIRST) {
		const more = element('button', '', `Show ${cases.length - CASES_AT_FIRST} more`);

		more.onclick = () => body.replaceChildren(...drawCases(cases));
		body.append(more);
	}
	if (omitted > 0)
		made.append(
			element('p', 'faint', `${counted(omitted, 'more case')} left out here.`));
	made.open = true;
	return made;
}

function drawHeading({log, findings})
{
	const run = log.runs > 1 ? `The last of ${log.runs} runs` : 'The run';
	const ending = log.ending ? `ended with ${log.ending}` : 'has no end';

	document.title = `cordon audit: ${log.command}`;
	byId('command').textContent = log.command;
	byId('state').textContent = log.intact ? 'The log is intact' : `Not whole: ${log.flaw}`;
	byId('state').classList.toggle('bad', !log.intact);
	byId('facts').textContent = `${run} started at ${log.started}, and ${ending}. ` +
				    `${log.file} has ${counted(log.lines, 'line')}.`;
	byId('caveats').append(...log.caveats.map((text) => element('p', '', text)));
	byId('count').textContent =
		findings.length > 0 ? counted(findings.length, 'finding') : 'No findings';
	byId('findings').append(...findings.map(drawFinding));
	if (log.excused > 0)
		byId('excused').textContent = 'Not counted, because honest tools do the same: ' +
					      `${counted(log.excused, 'event')}.`;
}

function change(settings)
{
	Object.assign(view, settings);
	for (const row of treeRows)
		row.isFoldedInSearch = false;
	list.scrollTop = 0;
	refresh();
}

function foldAll(folds)
{
	const key = foldKey();

	for (const row of treeRows)
		row[key] = folds && Boolean(row.below);
	refresh();
}

function onKey(event)
{
	const step = {ArrowUp: -1, ArrowDown: 1}[event.key];
	const folds = {ArrowLeft: true, ArrowRight: false}[event.key];
	const next = view.rows[view.rows.indexOf(view.chosen) + step];

	if (next)
		choose(next);
	else if (folds !== undefined && view.chosen?.below)
		choose(view.chosen, folds);
	else
		return;
	event.preventDefault();
	scrollToChosen(0);
}

byId('tree').onclick = () => change({isTree: true});
byId('timeline').onclick = () => change({isTree: false});
byId('search').oninput = ({target}) => change({query: target.value.toLowerCase()});
byId('filter').onchange = ({target}) => change({filter: target.value});
byId('fold').onclick = () => foldAll(true);
byId('unfold').onclick = () => foldAll(false);
list.onscroll = draw;
list.onkeydown = onKey;
new ResizeObserver(draw).observe(list);
drawHeading(story);
refresh();
