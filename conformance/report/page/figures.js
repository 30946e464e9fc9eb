// What each plot shows. A figure's `series` gives, for a view, a list of {label, colour, points}.
"use strict";

const COLOURS = {
    kinds: ["#4a78b0", "#e08a00", "#8e44ad", "#5cab6b", "#000000"],
    lost: "#d1261b",
    line: "#4a78b0",
    window: "#e08a00",
};

// `resolution` is the least difference that has to show.
function withUnit(value, units, resolution = Math.abs(value) / 500) {
    const power = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log10(Math.abs(value)) / 3)));
    const digits = Math.ceil(-Math.log10(resolution / 1000 ** power));
    return `${+(value / 1000 ** power).toFixed(Math.max(0, Math.min(9, digits || 0)))} ${units[power]}`;
}

const showTime = (time, resolution) => withUnit(time, ["ns", "µs", "ms", "s"], resolution);
const showBytes = (bytes) => withUnit(bytes, ["B", "kB", "MB", "GB"]);
const showRate = (rate) => withUnit(rate, ["b/s", "kb/s", "Mb/s", "Gb/s", "Tb/s"]);
const showShare = (share) => `${+(100 * share).toPrecision(3)}%`;
const showWhole = (number) => (Number.isInteger(number) ? `${number}` : "");

function sequenceSeries(view) {
    const {rows, history} = view;
    const sequenceOf = (i) => rows.sequence[i];
    const ofKind = (kind) => ({
        label: history.kinds[kind],
        colour: COLOURS.kinds[kind],
        isCrossed: kind === REJECTED, // one failure has to show among thousands of dots
        points: scatter(view, (i) => rows.kind[i] === kind, sequenceOf),
    });
    const lost = scatter(view, (i) => rows.lost[i], sequenceOf);
    return [...[ACCEPTED, SENT, RESENT, SPURIOUS, REJECTED].map(ofKind),
            {label: "lost", colour: COLOURS.lost, points: lost, isCrossed: true}];
}

function flightSeries(view) {
    return [{label: "in flight", colour: COLOURS.line, points: flightLine(view)},
            {label: "congestion window", colour: COLOURS.window, points: windowLine(view)}];
}

function delaySeries(view) {
    const {rows} = view;
    return [{colour: COLOURS.line, points: scatter(view, (i) => rows.delay[i] >= 0, (i) => rows.delay[i])}];
}

function goodputSeries(view) {
    const {rows, history} = view;
    const bitsOf = (i) => (rows.kind[i] === ACCEPTED ? -8 * rows.flight[i] * history.sampling : 0);
    return [{colour: COLOURS.line, points: intervals(view, (part, width) => sum(part, bitsOf) / width * 1e9)}];
}

function lossSeries(view) {
    const {rows, history} = view;
    const shareOf = (counts) => intervals(view, (part) => {
        const sent = sum(part, (i) => isTransmission(rows, i));
        return sent > 0 ? sum(part, counts) / sent : NaN;
    });
    const isRepeat = (i) => rows.kind[i] === RESENT || rows.kind[i] === SPURIOUS;
    return [{label: "lost", colour: COLOURS.lost, points: shareOf((i) => rows.lost[i])},
            {label: history.kinds[RESENT], colour: COLOURS.kinds[RESENT],
             points: history.kinds[RESENT] ? shareOf(isRepeat) : []}];
}

function portSeries(view) {
    const {rows} = view;
    const portOf = (i) => rows.port[i];
    return [{label: "sent", colour: "#a9bfdb", points: scatter(view, (i) => isTransmission(rows, i), portOf)},
            {label: "lost", colour: COLOURS.lost, isCrossed: true,
             points: scatter(view, (i) => rows.lost[i], portOf)}];
}

// Without replies, a goodput of zero would be a guess.
const NEEDS_ANSWERS = {needsAnswers: true, unanswered: "No outcome is known, so there is nothing to plot."};

// Figures with `ofPort` have a bar for each port, and follow the zoom of the others.
function figuresOf(history) {
    const hasPorts = history.rows.port.some((port) => port > 0);
    const overTime = [
        {name: "sequence", title: `${history.sequence} over time`, axis: history.sequence, show: showWhole,
         series: sequenceSeries, isTall: true},
        {name: "flight", title: "Bytes in flight", show: showBytes, series: flightSeries, isLine: true,
         unanswered: "No outcome is known, so everything that was sent counts."},
        {name: "delay", title: history.delay, show: showTime, series: delaySeries, hasZero: true,
         ...NEEDS_ANSWERS},
        {name: "goodput", title: history.rate, show: showRate, series: goodputSeries, isLine: true,
         ...NEEDS_ANSWERS},
    ];
    const byPort = [
        {name: "loss", title: "Share of the transmissions", show: showShare, series: lossSeries, isLine: true},
        {name: "ports", title: "Source ports over time", axis: "Port", show: showWhole, series: portSeries},
        {name: "port-loss", title: "Loss by port", show: showShare, colour: COLOURS.lost,
         ofPort: (port) => port.lost / port.sent},
        {name: "port-delay", title: `Median ${history.delay.toLowerCase()} by port`, show: showTime,
         colour: COLOURS.line, ofPort: (port) => median(port.delays), ...NEEDS_ANSWERS},
    ];
    return hasPorts ? [...overTime, ...byPort] : overTime;
}

// For each statistic of a violation, the figures that prove it.
const PROOFS = {
    retransmissions: ["loss", "sequence"],
    goodput: ["goodput", "sequence"],
    latency: ["delay"],
    ports: ["ports", "port-loss"],
    "in-flight": ["flight"],
    other: ["sequence"],
};
const STATISTICS_OF_MESSAGES = ["goodput", "latency"];
