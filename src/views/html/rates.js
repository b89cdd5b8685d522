// Each counted operator, by its share of the kernel time and its FLOP/s.
function showRates(points) {
  if (!points.length) return;
  byId("rates").hidden = false;
  const [left, right, top, bottom] = [110, 700, 14, 214];
  const speed = (rate) => scaled(rate, 1000, ["", "k", "M", "G", "T", "P"].map((prefix) => `${prefix}FLOP/s`));
  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  const widest = Math.max(...points.map(({ share }) => share), 0.001);
  const highest = Math.max(...points.map(({ rate, peak }) => Math.max(rate, peak)), 1);
  const x = (share) => left + ((right - left) * share) / widest;
  const y = (rate) => bottom - ((bottom - top) * rate) / highest;
  const chart = byId("rate-chart");
  for (const part of [0, 0.5, 1]) {
    chart.append(
      shape("path", { d: `M${left} ${y(part * highest)}H${right}` }),
      shape("text", { x: left - 8, y: y(part * highest) + 4, "text-anchor": "end" }, speed(part * highest)),
      shape("text", { x: x(part * widest), y: bottom + 20, "text-anchor": "middle" }, percent(part * widest)),
    );
  }
  for (const { name, share, rate, peak } of points) {
    const ofPeak = rate <= peak ? `, ${percent(rate / peak)} of the peak for its dtype` : "";
    const text = `${name}: ${percent(share)} of the kernel time, at ${speed(rate)}${ofPeak}`;
    const dot = shape("circle", { cx: x(share), cy: y(rate), r: 5, tabindex: 0, role: "img", "aria-label": text });
    dot.onfocus = dot.onpointerenter = () => (byId("rate-selection").textContent = text);
    chart.append(dot);
  }
}
