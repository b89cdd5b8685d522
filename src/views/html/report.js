const data = JSON.parse(byId("data").textContent);
const root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const timeline = new Timeline(data);

function setTheme(dark) {
  root.dataset.theme = dark ? "dark" : "light";
  timeline.draw();
}

setTheme(prefersDark.matches);
prefersDark.onchange = () => setTheme(prefersDark.matches);
byId("theme").onclick = () => setTheme(root.dataset.theme !== "dark");
showSteps(data.stepKinds, timeline);
showRates(data.rates);
showMemory(data.memory);
showRanks(data.ranks);
showKernels(data, data.flame && new Flame(data.flame));
if (data.hostFlame) new Flame(data.hostFlame, "host-", "All threads' time");

const limits = [];
if (data.resolution) limits.push(`Events that start within the same ${duration(data.resolution)} are merged.`);
if (data.tracksLeftOut) limits.push("Some tracks are left out.");
if (limits.length) limits.push("To see every event, use warpsight export --to perfetto.");
if (data.sampled) limits.unshift("This run was sampled. Outside its windows, the GPU's work is drawn where a replay of its queues puts it.");
byId("limits").textContent = limits.join(" ");
linkSections();
linkLines();
