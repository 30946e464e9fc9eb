// The rows of a history, as protocols/history/plot_data.c packs them, and what is worked out of them.
"use strict";

const [SENT, RESENT, SPURIOUS, ACCEPTED, REJECTED] = [0, 1, 2, 3, 4];
const ALL_FLOWS = -1;

async function unpack(history) {
    const bytes = Uint8Array.from(atob(history.rows), (letter) => letter.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    const {windows, ...differences} = await new Response(stream).json();
    const rows = {};
    for (const [name, steps] of Object.entries(differences)) {
        const column = (rows[name] = new Float64Array(steps));
        for (let i = 1; i < column.length; i++)
            column[i] += column[i - 1];
    }
    return {...history, rows, windows};
}

// The rows of one flow or of all, with the bytes in flight after each.
function selectFlow(history, flow) {
    const {rows, sampling} = history;
    const indexes = Uint32Array.from(rows.time.keys())
        .filter((i) => flow === ALL_FLOWS || rows.flow[i] === flow);
    const flight = new Float64Array(indexes.length);
    indexes.forEach((i, place) => {
        flight[place] = (place > 0 ? flight[place - 1] : 0) + rows.flight[i] * sampling;
    });
    const windows = history.windows.filter((_, index) => flow === ALL_FLOWS || index === flow);
    return {history, rows, indexes, flight, window: windows.length === 1 ? windows[0] : [],
            isAnswered: indexes.some((i) => !isTransmission(rows, i))};
}

// The flow in which a host sent that frame. A sample may lack it, so an earlier one will do.
function flowOfFrame({rows, flows}, host, frame) {
    const row = rows.frame.findLastIndex(
        (one, i) => one > 0 && one <= frame && isTransmission(rows, i) && flows[rows.flow[i]].host === host);
    return row < 0 ? ALL_FLOWS : rows.flow[row];
}

// The first place in a selection whose time is not before `time`.
function placeOf({rows, indexes}, time) {
    let low = 0;
    for (let high = indexes.length; low < high;) {
        const middle = (low + high) >>> 1;
        if (rows.time[indexes[middle]] < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// A selection between two times.
function viewOf(selection, [start, end]) {
    const first = placeOf(selection, start);
    const visible = selection.indexes.subarray(first, placeOf(selection, end + 1));
    return {...selection, start, end, first, visible};
}

function isTransmission(rows, i) {
    return rows.kind[i] <= SPURIOUS;
}

// Keeps one point of a series for each cell of a grid, so a million rows draw as fast as a thousand.
// A point is [time, value, row].
function scatter(view, isWanted, valueOf) {
    const [COLUMNS, LINES, FEW] = [400, 60, 3000];
    const wanted = view.visible.filter(isWanted);
    const pointOf = (i) => [view.rows.time[i], valueOf(i), i];
    if (wanted.length <= FEW)
        return Array.from(wanted, pointOf);
    let [least, most] = [Infinity, -Infinity];
    for (const i of wanted) {
        least = Math.min(least, valueOf(i));
        most = Math.max(most, valueOf(i));
    }
    const taken = new Uint8Array((COLUMNS + 1) * (LINES + 1));
    return Array.from(wanted.filter((i) => {
        const column = Math.floor((view.rows.time[i] - view.start) / (view.end - view.start) * COLUMNS);
        const line = Math.floor((valueOf(i) - least) / (most - least || 1) * LINES);
        const cell = column * (LINES + 1) + line;
        return !taken[cell] && (taken[cell] = 1);
    }), pointOf);
}

// Keeps the lowest, the highest and the last point of a line in each column.
function envelope(view, count, timeOf, valueOf, rowOf) {
    const COLUMNS = 1000;
    const columnOf = (n) => Math.floor((timeOf(n) - view.start) / (view.end - view.start) * COLUMNS);
    const points = [];
    for (let first = 0, n = 0; first < count; first = n) {
        let [low, high] = [first, first];
        for (const column = columnOf(first); n < count && columnOf(n) === column; n++) {
            low = valueOf(n) < valueOf(low) ? n : low;
            high = valueOf(n) > valueOf(high) ? n : high;
        }
        for (const kept of new Set([Math.min(low, high), Math.max(low, high), n - 1]))
            points.push([timeOf(kept), valueOf(kept), rowOf(kept)]);
    }
    return points;
}

// A step line over the view, which starts with the value that it had before.
function steps(view, before, points) {
    return [[view.start, before], ...points, [view.end, points.length ? points.at(-1)[1] : before]];
}

function flightLine(view) {
    const {rows, visible, flight, first} = view;
    return steps(view, first > 0 ? flight[first - 1] : 0,
                 envelope(view, visible.length, (n) => rows.time[visible[n]],
                          (n) => flight[first + n], (n) => visible[n]));
}

function windowLine(view) {
    const {window} = view;
    let [first, end] = [0, 0];
    for (let i = 0; i < window.length; i += 2) {
        first += window[i] < view.start;
        end += window[i] <= view.end;
    }
    if (end === 0)
        return [];
    return steps(view, first > 0 ? window[2 * first - 1] : null,
                 envelope(view, end - first, (n) => window[2 * (first + n)],
                          (n) => window[2 * (first + n) + 1], () => undefined));
}

// A step line of `valueOf(rows, nanoseconds)` in intervals that are long enough to smooth it.
function intervals(view, valueOf) {
    const [FEWEST, MOST, ROWS_IN_ONE] = [4, 200, 60];
    const count = Math.max(FEWEST, Math.min(MOST, Math.floor(view.visible.length / ROWS_IN_ONE)));
    const width = (view.end + 1 - view.start) / count;
    const points = [];
    for (let n = 0; n < count; n++) {
        const start = view.start + n * width;
        const part = view.indexes.subarray(placeOf(view, start), placeOf(view, start + width));
        points.push([start, valueOf(part, width), part[0]]);
    }
    return [...points, [view.end, points.at(-1)[1]]];
}

function sum(indexes, valueOf) {
    return indexes.reduce((total, i) => total + valueOf(i), 0);
}

function median(numbers) {
    return numbers.length > 0 ? Float64Array.from(numbers).sort()[numbers.length >> 1] : null;
}

// The totals of each source port in the view, in the order of the ports.
function portsOf({rows, visible}) {
    const ports = new Map();
    for (const i of visible) {
        if (!isTransmission(rows, i) || rows.port[i] === 0)
            continue;
        if (!ports.has(rows.port[i]))
            ports.set(rows.port[i], {port: rows.port[i], sent: 0, lost: 0, delays: []});
        const totals = ports.get(rows.port[i]);
        totals.sent++;
        totals.lost += rows.lost[i];
        if (rows.delay[i] >= 0)
            totals.delays.push(rows.delay[i]);
    }
    return [...ports.values()].sort((a, b) => a.port - b.port);
}
