// The plots of one history, which zoom together, and the start of the page's script.
"use strict";

class Panel {
    // The figures that `leading` names are shown, and the others are folded away. Null shows all.
    constructor(parent, history, marks, leading, flow) {
        const figures = figuresOf(history);
        const shown = leading ? leading.flatMap((name) => figures.filter((one) => one.name === name)) : figures;
        const folded = figures.filter((figure) => !shown.includes(figure));
        const fold = Object.assign(document.createElement("details"), {ontoggle: () => this.redraw()});
        const title = `${shown.length > 0 ? "More plots" : "Plots"} of the ${history.title.toLowerCase()}`;
        const graphIn = (box) => (figure) => new (figure.ofPort ? PortGraph : TimeGraph)(box, figure, this);

        Object.assign(this, {history, marks, fold});
        element(fold, "summary", {textContent: title});
        this.addControls(shown.length > 0 ? parent : fold);
        this.shown = shown.map(graphIn(parent));
        this.folded = folded.map(graphIn(fold));
        if (folded.length > 0)
            parent.append(fold);
        this.select(flow);
    }

    addControls(parent) {
        const {flows, sampling, lacks_flows: lacksFlows} = this.history;
        const controls = element(parent, "p", {className: "note"});
        this.menu = element(controls, "select", {onchange: () => this.select(+this.menu.value)});
        this.menu.add(new Option(flows.length === 1 ? flows[0].name : `All ${flows.length} flows`, ALL_FLOWS));
        if (flows.length > 1)
            flows.forEach(({name}, index) => this.menu.add(new Option(name, index)));
        element(controls, "button", {textContent: "Zoom out", onclick: () => this.zoom(null)});
        controls.append("Drag across a plot to zoom in.");
        if (this.history.rows.frame.some((frame) => frame > 0))
            controls.append(" Point at a mark to read its frame number.");
        if (sampling > 1)
            controls.append(` There are too many to keep, so the plots are made from one in ${sampling}.`);
        if (lacksFlows)
            controls.append(" There are too many flows, so only the first ones are plotted.");
    }

    select(flow, span = null) {
        this.menu.value = this.history.flows.length > 1 ? flow : ALL_FLOWS;
        this.selection = selectFlow(this.history, flow);
        this.zoom(span);
    }

    wholeSpan() {
        const {rows, indexes} = this.selection;
        const ends = indexes.length > 0 ? [rows.time[indexes[0]], rows.time[indexes.at(-1)]] : [0];
        const times = [...ends, ...this.marks.map(({time}) => time)];
        return [Math.min(...times), Math.max(...times)];
    }

    zoom(span) {
        const NARROWEST = 10;
        const [start, end] = span ?? this.wholeSpan();
        this.view = viewOf(this.selection, [start, Math.max(end, start + NARROWEST)]);
        this.redraw();
    }

    // Shows the flow with the protocol's own number, around those times.
    reveal(id, start, end) {
        const flow = this.history.flows.findIndex((one) => one.id === id);
        const margin = (end - start) / 10;
        this.select(flow, [Math.max(0, start - margin), end + margin]);
    }

    redraw() {
        for (const graph of this.fold.open ? [...this.shown, ...this.folded] : this.shown)
            graph.update(this.view);
    }
}

async function fill(box) {
    const {statistic, host, frame} = box.dataset;
    const histories = await Promise.all(JSON.parse(box.dataset.histories).map(unpack));
    const marks = JSON.parse(box.dataset.marks).sort((a, b) => a.time - b.time);
    const proof = STATISTICS_OF_MESSAGES.includes(statistic) ? histories.at(-1) : histories[0];
    const leadingOf = (history) => (statistic === "all" ? null : history === proof && PROOFS[statistic] || []);
    const ordered = [...histories].sort((a, b) => (b === proof) - (a === proof));
    box.panels = ordered.map((history) =>
        new Panel(element(box, "div"), history, marks, leadingOf(history), flowOfFrame(history, host, +frame)));
    box.querySelector(".placeholder").remove();
    box.classList.add("ready");
}

// A report may have hundreds of failures, so each gets its plots only when it is about to be seen.
function start() {
    const filled = new Map();
    const fillOnce = (box) => filled.get(box) ?? filled.set(box, fill(box)).get(box);
    const observer = new IntersectionObserver(
        (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => fillOnce(entry.target)),
        {rootMargin: "1500px"});
    const boxes = document.querySelectorAll(".plots");
    boxes.forEach((box) => observer.observe(box));
    for (const button of document.querySelectorAll("button[data-flow]")) {
        button.onclick = async () => {
            await fillOnce(boxes[0]);
            boxes[0].panels[0].reveal(+button.dataset.flow, +button.dataset.start, +button.dataset.end);
            boxes[0].scrollIntoView();
        };
    }
}

start();
