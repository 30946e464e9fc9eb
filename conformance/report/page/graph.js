// Draws one figure with dygraphs.
"use strict";

function element(parent, tag, properties = {}) {
    return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function drawCross(graph, name, canvas, x, y, colour) {
    const ARM = 3;
    canvas.strokeStyle = colour;
    canvas.lineWidth = 1.2;
    canvas.beginPath();
    for (const slope of [1, -1]) {
        canvas.moveTo(x - ARM, y - slope * ARM);
        canvas.lineTo(x + ARM, y + slope * ARM);
    }
    canvas.stroke();
}

function drawBars({drawingContext: canvas, dygraph: graph, points, color: colour, plotArea: area}) {
    const width = Math.max(1, Math.min(40, 0.8 * area.w / points.length));
    canvas.fillStyle = colour;
    for (const point of points)
        canvas.fillRect(point.canvasx - width / 2, point.canvasy, width, graph.toDomYCoord(0) - point.canvasy);
}

function drawMarks(marks, canvas, area, graph) {
    canvas.fillStyle = COLOURS.lost;
    canvas.font = "11px sans-serif";
    let labelsEnd = -Infinity;
    for (const {time, label} of marks) {
        const x = graph.toDomXCoord(time);
        const width = canvas.measureText(label).width + 4;
        const left = x + width > area.x + area.w ? x - width : x + 4;
        if (x < area.x || x > area.x + area.w)
            continue;
        canvas.fillRect(x, area.y, 1, area.h);
        if (left > labelsEnd) {
            canvas.fillText(label, left, area.y + 10);
            labelsEnd = left + width;
        }
    }
}

// What the two kinds of graph share. `describe` puts the point under the pointer into words.
class Graph {
    constructor(parent, figure) {
        const box = element(parent, "figure");
        box.dataset.name = figure.name;
        this.figure = figure;
        this.caption = element(box, "figcaption", {textContent: figure.title});
        this.area = element(box, "div", {className: figure.isTall ? "graph tall" : "graph"});
        this.readout = element(box, "div", {className: "readout"});
    }

    update(view) {
        const {figure} = this;
        this.area.hidden = Boolean(figure.needsAnswers) && !view.isAnswered;
        this.readout.textContent = view.isAnswered ? "" : figure.unanswered ?? "";
        if (this.area.hidden)
            this.caption.textContent = figure.title;
        else
            this.show(view);
    }

    draw(table, options) {
        const {figure} = this;
        const all = {
            ylabel: figure.axis ?? "",
            yLabelWidth: 14,
            xLabelHeight: 14,
            gridLineColor: "#e4e4e4",
            yRangePad: 4,
            rightGap: 30, // room for the last label, which would otherwise be moved off its tick
            ...options,
            axes: {x: options.xAxis,
                   y: {pixelsPerLabel: 20, axisLabelWidth: 80, axisLabelFormatter: (value) => figure.show(value)}},
        };
        delete all.xAxis;
        // Options of a series would outlive it, and a new graph is as quick as an update.
        this.area.dygraph?.destroy();
        this.area.dygraph = new Dygraph(this.area, table, all);
    }
}

class TimeGraph extends Graph {
    constructor(parent, figure, panel) {
        super(parent, figure);
        this.panel = panel;
        this.area.addEventListener("mousemove", (event) => this.point(event));
        this.area.addEventListener("dblclick", () => panel.zoom(null));
    }

    show(view) {
        const {figure, panel} = this;
        const series = figure.series(view).filter(({points}) => points.length > 0);
        const blank = Array(Math.max(series.length, 1)).fill(null);
        const table = series.flatMap(({points}, column) =>
            points.map(([time, value]) => [time, ...blank.map((_, n) => (n === column ? value : null))]));
        this.view = view;
        this.points = series.flatMap(({points}) => points);
        this.showLegend(series);
        this.draw([[view.start, ...blank], ...table.sort((a, b) => a[0] - b[0]), [view.end, ...blank]], {
            labels: ["time", ...blank.map((_, n) => `${n}`)],
            series: {...series.map(({colour, isCrossed}) =>
                ({color: colour, ...(isCrossed && {drawPointCallback: drawCross})}))},
            ...(figure.isLine ? {stepPlot: true, connectSeparatedPoints: true, strokeWidth: 1.3}
                              : {drawPoints: true, strokeWidth: 0, pointSize: table.length > 500 ? 1.2 : 2.5}),
            includeZero: Boolean(figure.isLine || figure.hasZero),
            highlightCircleSize: 0,
            xRangePad: 6,
            xAxis: {pixelsPerLabel: 70, axisLabelWidth: 70,
                    axisLabelFormatter: (time) => showTime(time, (view.end - view.start) / 100)},
            underlayCallback: (canvas, area, graph) => drawMarks(panel.marks, canvas, area, graph),
            zoomCallback: (start, end) => this.onZoom(start, end),
        });
    }

    // A drag up or down zooms only this graph's values, which dygraphs has done by itself.
    onZoom(start, end) {
        if (start > this.view.start || end < this.view.end)
            setTimeout(() => this.panel.zoom([start, end]));
    }

    showLegend(series) {
        this.caption.textContent = this.figure.title;
        for (const {label, colour, isCrossed} of series.filter((one) => one.label)) {
            const key = element(this.caption, "span");
            element(key, "b", {textContent: isCrossed ? "✕ " : "● "}).style.color = colour;
            key.append(label);
        }
    }

    point(event) {
        const graph = this.area.dygraph;
        const [x, y] = graph.eventToDomCoords(event);
        let [nearest, least] = [null, Infinity];
        for (const point of this.points) {
            const distance = Math.hypot(graph.toDomXCoord(point[0]) - x,
                                        this.figure.isLine ? 0 : graph.toDomYCoord(point[1]) - y);
            if (distance <= least && Number.isFinite(point[1]))
                [nearest, least] = [point, distance];
        }
        if (nearest)
            this.readout.textContent = this.describe(nearest);
    }

    describe([time, value, i]) {
        const {rows, history} = this.view;
        const frame = rows.frame[i] > 0 ? [`frame ${rows.frame[i]}`] : [];
        if (this.figure.isLine)
            return [`At ${showTime(time, 1)}: ${this.figure.show(value)}`, ...frame].join(", ");
        return [
            `At ${showTime(time, 1)}: ${history.sequence} ${rows.sequence[i]} ${history.kinds[rows.kind[i]]}` +
                (rows.lost[i] ? " and lost" : ""),
            ...frame,
            ...(rows.port[i] > 0 ? [`port ${rows.port[i]}`] : []),
            ...(rows.delay[i] >= 0 ? [`${history.delay.toLowerCase()} ${showTime(rows.delay[i])}`] : []),
            ...(history.flows.length > 1 ? [history.flows[rows.flow[i]].name] : []),
        ].join(", ");
    }
}

class PortGraph extends Graph {
    show(view) {
        const {figure} = this;
        const ports = (view.ports ??= portsOf(view));
        this.draw(ports.length > 0 ? ports.map((port, n) => [n, figure.ofPort(port)]) : [[0, null]], {
            labels: ["port", "value"],
            xlabel: "Source port",
            colors: [figure.colour],
            plotter: drawBars,
            includeZero: true,
            dateWindow: [-1, ports.length],
            xAxis: {drawGrid: false, axisLabelFormatter: (n) => `${ports[n]?.port ?? ""}`},
            highlightCallback: (event, n) => {
                if (!ports[n])
                    return;
                const {port, lost, sent} = ports[n];
                const value = figure.ofPort(ports[n]);
                this.readout.textContent =
                    `Port ${port}: ${value === null ? "no answer" : figure.show(value)}; ${lost} of ${sent} were lost`;
            },
        });
    }
}
