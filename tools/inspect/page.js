// Draws a plan's timeline, memory map and table. Names reach the page only as text nodes.
//
// SPDX-License-Identifier: LGPL-2.1-or-later

'use strict';

const COLOURS = ['#99c1f1', '#8ff0a4', '#ffbe6f', '#dc8add', '#cdab8f'];
const MOVE_COLOUR = '#c0bfbc', LOOP_COLOUR = '#93ddc2';
const LANE_HEIGHT = 22, MAP_HEIGHT = 210, MAX_LANES = 32, TABLE_ROWS = 40;

const find = selector => document.querySelector(selector);
const [file, picture, plan, trace] = ['file', 'graph', 'plan', 'trace'].map(id => JSON.parse(find(`#${id}-data`).textContent));

const steps = plan.steps.map((step, index) => {
    const {device, queue, depth = 0} = plan.chunks[step.chunk];
    return {...step, index, device, queue, depth, start: step.start_us, end: step.end_us, estimate: step.end_us - step.start_us, views: []};
});
for (const node of plan.nodes)
    steps[node.step].node = node;
for (const conversion of plan.conversions)
    steps[conversion.step].conversion = conversion;
const blocks = plan.blocks ?? [];
for (const block of blocks.filter(item => item.kind === 'repeat'))
    steps[block.step].loop = block;
// A trace lacks the body of a loop that ran no round.
for (const step of trace ? steps : [])
    Object.assign(step, {start: 0, end: 0, isSkipped: true});
for (const event of trace?.traceEvents.filter(item => item.ph === 'X') ?? [])
    Object.assign(steps[event.args.step], {start: event.ts, end: event.ts + event.dur, rounds: event.args.rounds, isSkipped: false});
const span = steps.reduce((latest, step) => Math.max(latest, step.end), 0) || 1;

function scaled(amount, base, units) {
    const power = Math.min(units.length - 1, Math.max(0, Math.floor(Math.log(amount * 1.001) / Math.log(base))));
    return `${Number((amount / base ** power).toPrecision(3))} ${units[power]}`;
}

const time = microseconds => scaled(microseconds, 1000, ['µs', 'ms', 's']);
const bytes = count => scaled(count, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);
const percent = share => `${100 * share}%`;

function add(parent, tag, text = '', className = '') {
    return parent.appendChild(Object.assign(document.createElement(tag), {textContent: text, className}));
}

function groupBy(items, key) {
    const groups = new Map();
    for (const item of items)
        (groups.get(key(item)) ?? groups.set(key(item), []).get(key(item))).push(item);
    return [...groups].sort(([a], [b]) => a.localeCompare(b));
}

// The blocks around a step, outermost first.
function listBlocks(step) {
    const around = [];
    for (let block = blocks[step.block]; block; block = blocks[block.parent])
        around.unshift(block);
    return around;
}

function label(step) {
    const rounds = step.rounds === undefined ? '' : `, rounds: ${step.rounds}`;
    return step.loop ? `${step.name}: ${step.loop.heading}${rounds}` : step.name;
}

function describe(step) {
    const nesting = listBlocks(step).map(block => `${block.kind === 'else' ? `if not ${block.flag}` : block.heading} › `).join('');
    const choices = Object.entries(step.node?.choices ?? {}).map(([id, cost]) => `${id}: ${typeof cost === 'string' ? cost : time(cost)}`);
    const conversion = step.conversion ? ` It converts ${step.conversion.to === 'image' ? 'to' : 'from'} an image of ${step.conversion.image}.` : '';
    return [
        `${nesting}${step.node?.parts?.join(' + ') ?? label(step)} (${step.action}): ${trace ? `${time(step.end - step.start)}, ` : ''}estimated ${time(step.estimate)}`,
        step.loop ? 'The steps of its body are shown for its first round.' : `Reads ${step.reads.join(', ') || 'nothing'}. Writes ${step.writes.join(', ') || 'nothing'}.`,
        step.node ? `On ${step.device}, since ${step.node.reason}${step.loop ? '' : ` (${choices.join('; ')})`}.` : `Inserted on ${step.device}.${conversion}`,
    ].join('\n');
}

function mark(className, isMarked) {
    for (const step of steps)
        step.views.forEach(view => view.classList.toggle(className, isMarked(step)));
}

function reveal(step) {
    find(`#step${step.index}`)?.scrollIntoView({block: 'center', inline: 'center'});
}

function link(view, step, details = () => describe(step)) {
    view.dataset.step = step.index;
    step.views.push(view);
    view.addEventListener('pointerenter', () => (find('footer').textContent = details()));
    view.addEventListener('click', () => {
        mark('chosen', other => other === step);
        if (!view.closest('#graph'))
            reveal(step);
    });
}

function addBox(plot, text, start, end, style) {
    const box = add(plot, 'div', text);
    Object.assign(box.style, {left: percent(start / span), width: percent((end - start) / span)}, style);
    return box;
}

function drawSummary() {
    document.title = find('h1').textContent = file;
    const hasImages = plan.bound_images.length > 0 || plan.arenas.some(arena => arena.holds_images);
    const facts = [
        ['Nodes', groupBy(plan.nodes, node => node.device).map(([id, nodes]) => `${nodes.length} on ${id}`).join(', ')],
        ...[['Loops', 'repeat'], ['Conditions', 'if']].map(([name, kind]) => [name, blocks.filter(block => block.kind === kind).length]).filter(([, count]) => count > 0),
        ['Submissions', plan.chunks.filter(chunk => !chunk.inner_chunks).length], ['Barriers', plan.barriers], ['Copies', plan.copies.length],
        ...hasImages ? [['Conversions', plan.conversions.length]] : [],
        ['Estimated', time(plan.makespan_us)], ...trace ? [['Profiled run', time(span)]] : [],
        ...Object.entries(plan.peak_bytes).map(([pool, peak]) => [`Peak on ${pool}`, `${bytes(peak)} (${bytes(plan.unshared_bytes[pool])} without reuse)`]),
    ];
    for (const [name, value] of facts) {
        const fact = add(find('dl'), 'div');
        add(fact, 'dt', name);
        add(fact, 'dd', value);
    }
}

function drawGraph() {
    if (!picture.startsWith('<')) {
        add(find('#graph'), 'p', picture);
        return;
    }
    find('#graph').append(new DOMParser().parseFromString(picture, 'image/svg+xml').documentElement);
    document.querySelectorAll('#graph title').forEach(title => title.remove());
    for (const view of document.querySelectorAll('#graph [id^="step"]'))
        link(view, steps[Number(view.id.slice('step'.length))]);
    if (steps.length > 0)
        reveal(steps[0]);
}

function drawAxis(axis, zoom) {
    const rough = span / (6 * zoom), decade = 10 ** Math.floor(Math.log10(rough));
    const tick = decade * [1, 2, 5, 10].find(factor => factor * decade >= rough);
    axis.replaceChildren();
    for (let count = 0; count * tick < span; count++)
        addBox(axis, count > 0 ? time(count * tick) : '0', count * tick, Math.min((count + 1) * tick, span));
}

// Steps that overlap, as they do on the CPU, get a lane each. So a loop lies above its body.
function drawTimeline(canvas) {
    add(add(canvas, 'h2', 'Timeline '), 'small', trace ? 'as measured' : 'as estimated');
    drawAxis(add(canvas, 'div', '', 'plot axis'), 1);
    groupBy(steps.filter(step => !step.isSkipped), step => `${step.device}, ${step.queue}`).forEach(([name, own], row) => {
        add(canvas, 'div', name, 'lane-name');
        const plot = add(canvas, 'div', '', 'plot'), ends = [];
        for (const step of own.sort((a, b) => a.start - b.start)) {
            const free = ends.findIndex(end => end <= step.start + 0.002), lane = free >= 0 ? free : Math.min(ends.length, MAX_LANES - 1);
            const background = {move: MOVE_COLOUR, convert: MOVE_COLOUR, repeat: LOOP_COLOUR}[step.action] ?? COLOURS[row % COLOURS.length];
            ends[lane] = step.end;
            link(addBox(plot, label(step), step.start, step.end, {top: `${lane * LANE_HEIGHT}px`, height: `${LANE_HEIGHT}px`, lineHeight: `${LANE_HEIGHT}px`, background}), step);
        }
        plot.style.height = `${ends.length * LANE_HEIGHT}px`;
    });
}

function drawMemory(canvas) {
    for (const [name, places] of groupBy([...plan.placements, ...plan.stand_ins], place => `Arena ${place.arena} on ${place.device}${place.image ? ', of images' : ''}`)) {
        const size = places.reduce((most, place) => Math.max(most, place.offset + place.bytes), 1);
        add(add(canvas, 'h2', `${name} `), 'small', `offset, from 0 at the bottom to ${bytes(size)}, against time`);
        const plot = add(canvas, 'div', '', 'plot');
        plot.style.height = `${MAP_HEIGHT}px`;
        places.forEach((place, index) => {
            const first = steps[place.first_step], last = steps[place.last_step];
            // What a loop is given stays for all its rounds.
            const loops = listBlocks(last).filter(block => block.kind === 'repeat' && block.step >= first.index).map(block => steps[block.step]);
            const ends = [first, last, ...loops].filter(step => !step.isSkipped);
            if (ends.length === 0)
                return;
            const box = addBox(plot, place.tensor, Math.min(...ends.map(step => step.start)), Math.max(...ends.map(step => step.end)),
                {bottom: percent(place.offset / size), height: percent(place.bytes / size), background: COLOURS[index % COLOURS.length]});
            link(box, first, () => `${place.tensor}: ${place.image ? `${place.image}, ` : ''}${bytes(place.bytes)} at offset ${place.offset}\nFirst used by ${first.name}\nLast used by ${last.name}`);
        });
    }
}

function drawTable() {
    const length = step => step.end - step.start, total = steps.reduce((sum, step) => sum + (step.depth ? 0 : length(step)), 0) || 1;
    const share = step => step.depth ? 'one round' : `${(100 * length(step) / total).toFixed(1)}%`;
    const addRow = (tag, cells) => cells.reduce((row, cell) => add(row, tag, cell).parentNode, add(find('table'), 'tr'));
    addRow('th', ['Step', 'Device', ...trace ? ['Measured'] : [], 'Estimated', 'Share']);
    for (const step of [...steps].sort((a, b) => length(b) - length(a)).slice(0, TABLE_ROWS))
        link(addRow('td', [label(step), step.device, ...trace ? [time(length(step))] : [], time(step.estimate), share(step)]), step);
}

// A name is shown only in a box with room for some of it.
function hideCutNames() {
    const boxes = [...document.querySelectorAll('.plot [data-step]')];
    const fits = boxes.map(box => box.offsetWidth >= 36 && box.offsetHeight >= 14);
    boxes.forEach((box, index) => (box.style.color = fits[index] ? '' : 'transparent'));
}

drawSummary();
drawGraph();
drawTimeline(find('#canvas'));
drawMemory(find('#canvas'));
drawTable();
hideCutNames();

find('#zoom').addEventListener('input', ({target}) => {
    const charts = find('#charts'), centre = (charts.scrollLeft + charts.clientWidth / 2) / charts.scrollWidth;
    find('#canvas').style.width = percent(2 ** target.value);
    charts.scrollLeft = centre * charts.scrollWidth - charts.clientWidth / 2;
    drawAxis(find('.axis'), 2 ** target.value);
    hideCutNames();
});

find('#search').addEventListener('input', ({target}) => {
    const text = target.value.toLowerCase();
    const matches = step => text !== '' && [step.name, ...step.node?.parts ?? []].some(name => name.toLowerCase().includes(text));
    mark('found', matches);
    steps.filter(matches).slice(0, 1).forEach(reveal);
});
