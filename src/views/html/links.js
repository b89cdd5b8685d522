// The bar of sections, and a link from each FILE:LINE in the page to that line of the source.
function linkSections() {
  document.querySelectorAll("main > section:not([hidden]) > h2:first-child").forEach((heading, index) => {
    const link = document.createElement("a");
    link.textContent = heading.textContent;
    link.href = "#" + (heading.parentElement.id ||= "section-" + index);
    document.querySelector("nav").append(link);
  });
}

function linkLines() {
  // Tables give only a file's name, so one that two files share leads nowhere.
  const rows = new Map();
  document.querySelectorAll("#source h3").forEach((heading, file) => {
    for (const number of heading.nextElementSibling.querySelectorAll(".line")) {
      const place = heading.textContent.split("/").pop() + ":" + number.textContent;
      const row = number.parentElement;
      row.id = `line-${file}-${number.textContent}`;
      row.tabIndex = -1;
      rows.set(place, rows.has(place) ? null : row);
    }
  });
  for (const holder of document.querySelectorAll("td.text, .warning > p, .plain > p, p.note:not([id])")) {
    if (holder.children.length > 0) continue;
    holder.replaceChildren(...holder.textContent.split(/([^\s/(]{1,200}:\d+)/).map((part) => {
      if (!rows.get(part)) return part;
      const link = document.createElement("a");
      link.textContent = part;
      link.href = "#" + rows.get(part).id;
      return link;
    }));
  }
}

// In a notebook's frame, following such a link would load the notebook's own page.
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (!link || location.protocol !== "about:") return;
  event.preventDefault();
  document.querySelector(link.getAttribute("href")).scrollIntoView();
});
