const GUTTER = 230;
const AXIS = 22;
const KIND = { kernel: 0, transfer: 1, range: 2, host: 3 };

function hueOf(text) {
  let hash = 0;
  for (const letter of text) hash = (hash * 31 + letter.codePointAt(0)) % 9973;
  return (hash * 47) % 360;
}

function rowsOf(data) {
  const labels = data.labels.map(([kind, text]) => ({ kind, text, hue: hueOf(text) }));
  const unnamed = { kind: KIND.transfer, text: "(name left out)", hue: 0 };
  const rows = data.tracks.map(({ name, spans: packed }) => {
    const spans = [];
    for (let at = 0, start = 0; at < packed.length; at += 5) {
      const [gap, length, label, events, busy] = packed.slice(at, at + 5);
      start += gap;
      spans.push({ start, end: start + length, label: labels[label] ?? unnamed, events,
                   busy: events === 1 ? length : busy });
    }
    return { name, spans, height: 22 };
  });
  rows.unshift(...data.stepKinds.map((kind) => ({
    name: data.stepKinds.length > 1 ? `Steps of ${kind.name}` : "Steps",
    spans: barsOf(kind).map(({ start, end, name }, index) =>
      ({ start, end, label: { kind: KIND.range, text: name, hue: 200 + 40 * (index % 2) }, events: 1, busy: end - start })),
    height: 22,
  })).filter(({ spans }) => spans.length));
  for (const { name, unit, points } of data.series) {
    const spans = points.map(([start, peak, last], index) =>
      ({ start, end: points[index + 1]?.[0] ?? data.duration, peak, last }));
    const peak = Math.max(...spans.map((span) => span.peak));
    rows.push({ name, unit, spans, peak, height: 44 });
  }
  let top = AXIS;
  for (const row of rows) top = (row.top = top) + row.height;
  return rows;
}

class Timeline {
  constructor(data) {
    this.length = Math.max(data.duration, 1);
    this.rows = rowsOf(data);
    this.canvas = byId("timeline");
    this.row = 0;
    this.span = null;
    this.listen();
    // A program's start-up often dwarfs its GPU work, so the first view is of the work.
    const work = this.rows.filter((row) => !row.unit && row.spans[0]?.label.kind < KIND.range);
    const from = Math.min(this.length, ...work.map((row) => row.spans[0].start));
    const to = Math.max(0, ...work.map((row) => row.spans.at(-1).end));
    if (from < to) this.frame(from, to, 0.02);
    else this.show(0, this.length);
    new ResizeObserver(() => this.draw()).observe(byId("lanes"));
  }

  show(from, width) {
    this.width = Math.min(Math.max(width, 100), this.length);
    this.from = Math.min(Math.max(from, 0), this.length - this.width);
    const ends = [this.from, this.from + this.width].map((time) => instant(time, this.width / 100));
    byId("window").value = `${ends.join(" to ")}, of ${duration(this.length)}`;
    this.draw();
  }

  frame(from, to, margin) { this.show(from - (to - from) * margin, (to - from) * (1 + 2 * margin)); }
  zoom(factor, around = this.from + this.width / 2) {
    this.show(around - (around - this.from) * factor, this.width * factor);
  }
  get plotWidth() { return Math.max(this.canvas.clientWidth - GUTTER, 1); }
  xOf(time) { return GUTTER + ((time - this.from) / this.width) * this.plotWidth; }
  timeAt(x) { return this.from + ((x - GUTTER) / this.plotWidth) * this.width; }

  select(row, span) {
    this.row = row;
    this.span = span ?? null;
    const { name, unit } = this.rows[row];
    let text = name;
    if (span && unit) {
      text += `: ${inUnit[unit](span.peak)} at ${instant(span.start, this.width / 1000)}`;
    } else if (span) {
      const what = span.events === 1 ? `${span.label.text}, ${duration(span.busy)}`
        : `${count(span.events)} merged events, ${duration(span.busy)} in all, the longest ${span.label.text}`;
      text += `: ${what}, at ${instant(span.start, this.width / 1000)}`;
    }
    byId("selection").textContent = text;
    this.draw();
  }

  step(direction) {
    const { spans } = this.rows[this.row];
    const index = this.span ? spans.indexOf(this.span) + direction
      : spans.findIndex((span) => span.end >= this.from);
    const span = spans[index];
    if (!span) return;
    if (span.end < this.from || span.start > this.from + this.width) this.show(span.start - this.width / 2, this.width);
    this.select(this.row, span);
  }

  moveRow(direction) {
    this.select(Math.min(Math.max(this.row + direction, 0), this.rows.length - 1));
    byId("lanes").scrollTop = this.rows[this.row].top - byId("lanes").clientHeight / 2;
  }

  point(event) {
    const row = this.rows.findIndex(({ top, height }) => event.offsetY >= top && event.offsetY < top + height);
    if (row < 0 || event.offsetX < GUTTER) return;
    const time = this.timeAt(event.offsetX);
    const near = (slack) => this.rows[row].spans.findLast(({ start, end }) => start - slack <= time && time <= end + slack);
    this.select(row, near(0) ?? near((2 * this.width) / this.plotWidth));
  }

  listen() {
    const around = () => (this.span ? (this.span.start + this.span.end) / 2 : undefined);
    const keys = {
      "+": () => this.zoom(0.5, around()),
      "=": () => this.zoom(0.5, around()),
      "-": () => this.zoom(2),
      0: () => this.show(0, this.length),
      ArrowLeft: () => this.show(this.from - this.width / 4, this.width),
      ArrowRight: () => this.show(this.from + this.width / 4, this.width),
      ArrowUp: () => this.moveRow(-1),
      ArrowDown: () => this.moveRow(1),
      n: () => this.step(1),
      p: () => this.step(-1),
      Enter: () => this.span && this.frame(this.span.start, this.span.end, 0.25),
    };
    const on = (type, handler) => this.canvas.addEventListener(type, handler, { passive: false });
    on("keydown", (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey || !this.rows.length) return;
      event.preventDefault();
      keys[event.key]();
    });
    on("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(2 ** (event.deltaY / 200), this.timeAt(Math.max(event.offsetX, GUTTER)));
    });
    on("pointerdown", (event) => {
      this.grabbed = this.timeAt(event.offsetX);
      this.canvas.setPointerCapture(event.pointerId);
      this.point(event);
    });
    on("pointermove", (event) => {
      if (!this.canvas.hasPointerCapture(event.pointerId)) return this.point(event);
      this.show(this.from + this.grabbed - this.timeAt(event.offsetX), this.width);
    });
    on("dblclick", keys.Enter);
    on("focus", () => this.draw());
    byId("zoom-in").onclick = () => this.zoom(0.5);
    byId("zoom-out").onclick = keys["-"];
    byId("zoom-all").onclick = keys[0];
  }

  draw() {
    const last = this.rows.at(-1);
    const height = last ? last.top + last.height + 2 : AXIS;
    const scale = Math.min(devicePixelRatio, 16000 / height);
    this.canvas.style.height = `${height}px`;
    this.canvas.width = this.canvas.clientWidth * scale;
    this.canvas.height = height * scale;
    const style = getComputedStyle(document.documentElement);
    const pen = this.canvas.getContext("2d");
    this.colour = (name) => style.getPropertyValue(`--${name}`);
    pen.scale(scale, scale);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    this.drawAxis(pen, height);
    this.rows.forEach((row, index) => {
      if (row.unit) this.drawSeries(pen, row);
      else this.drawSpans(pen, row);
      this.drawName(pen, row, index === this.row && document.activeElement === this.canvas);
    });
    if (!this.span) return;
    const [left, width] = this.extent(this.span);
    pen.strokeStyle = this.colour("ink");
    if (width) pen.strokeRect(left, this.rows[this.row].top + 1.5, width, this.rows[this.row].height - 3);
  }

  extent({ start, end }) {
    if (end < this.from || start > this.from + this.width) return [0, 0];
    const left = Math.max(this.xOf(start), GUTTER);
    return [left, Math.max(Math.min(this.xOf(end), GUTTER + this.plotWidth) - left, 1)];
  }

  drawAxis(pen, height) {
    const rough = (this.width * 130) / this.plotWidth;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = [1, 2, 5, 10].map((digit) => digit * power).find((size) => size >= rough);
    for (let time = Math.ceil(this.from / step) * step; time <= this.from + this.width; time += step) {
      pen.fillStyle = this.colour("line");
      pen.fillRect(Math.round(this.xOf(time)), 0, 1, height);
      pen.fillStyle = this.colour("faint");
      pen.fillText(instant(time, step), this.xOf(time) + 4, AXIS / 2);
    }
  }

  drawText(pen, text, left, top, width) {
    const fits = Math.floor((width - 6) / 7);
    if (fits >= 3) pen.fillText(text.length > fits ? `${text.slice(0, fits - 1)}…` : text, left + 4, top + 11, width - 6);
  }

  drawName(pen, row, chosen) {
    pen.fillStyle = this.colour(chosen ? "line" : "panel");
    pen.fillRect(0, row.top, GUTTER, row.height);
    pen.fillStyle = this.colour("ink");
    this.drawText(pen, row.name, 2, row.top, GUTTER);
    pen.fillStyle = this.colour("faint");
    if (row.unit) this.drawText(pen, `up to ${inUnit[row.unit](row.peak)}`, 2, row.top + 18, GUTTER);
  }

  // Events narrower than a pixel share it, and its strength shows how much of it they fill.
  drawSpans(pen, row) {
    const [lightness, ink] = [this.colour("lightness"), this.colour("ink")];
    const pixel = this.width / this.plotWidth;
    const paint = ({ kind, hue }, left, width, filled) => {
      pen.globalAlpha = 0.45 + 0.55 * Math.min(filled, 1);
      pen.fillStyle = `hsl(${hue} ${kind === KIND.transfer ? 0 : kind >= KIND.range ? 30 : 65}% ${lightness})`;
      pen.fillRect(left, row.top + 2, width, row.height - 4);
      pen.globalAlpha = 1;
    };
    const shared = new Map();
    for (const span of row.spans) {
      const [left, width] = this.extent(span);
      if (width > 1) {
        paint(span.label, left, width > 4 ? width - 1 : width, span.busy / (span.end - span.start));
        pen.fillStyle = ink;
        this.drawText(pen, span.events === 1 ? span.label.text : `${count(span.events)} events`, left, row.top, width);
      } else if (width) {
        const sum = shared.get(Math.floor(left)) ?? { busy: 0, longest: span };
        shared.set(Math.floor(left), { busy: sum.busy + span.busy, longest: span.busy > sum.longest.busy ? span : sum.longest });
      }
    }
    for (const [left, { busy, longest }] of shared) paint(longest.label, left, 1, busy / pixel);
  }

  drawSeries(pen, row) {
    const top = row.unit === "percent" ? 100 : Math.max(row.peak, 1);
    const bar = (left, width, value) => pen.rect(left, row.top + row.height, width, (-value / top) * (row.height - 6));
    pen.beginPath();
    for (const span of row.spans) {
      const [left, width] = this.extent(span);
      if (width) bar(left, width, span.last);
      if (width && span.start >= this.from) bar(left, 1, span.peak);
    }
    pen.fillStyle = this.colour("accent");
    pen.globalAlpha = 0.5;
    pen.fill();
    pen.globalAlpha = 1;
  }
}
