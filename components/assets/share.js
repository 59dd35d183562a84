/* The shared file's own small app. */
(async function () {
  "use strict";
  const byId = (id) => document.getElementById(id);

  function unpack(id) {
    const bytes = Uint8Array.from(atob(byId(id).textContent), (letter) => letter.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  }

  function summed(steps) {
    let total = 0;
    return steps.map((step) => (total += step));
  }

  let plotly;
  function loadPlotly() {
    plotly ??= unpack("plotly").then((code) => document.head.append(Object.assign(document.createElement("script"), { text: code })));
    return plotly;
  }

  function draw(locus, name) {
    const positions = summed(locus.steps);
    const keys = positions.map((pos, at) => locus.chrom + ":" + pos + locus.alleles[at]);
    const data = locus.views[name].traces.map((at) => {
      const { steps, ...trace } = locus.traces[at];
      const rows = steps && summed(steps);
      return rows ? { ...trace, customdata: rows, x: rows.map((row) => positions[row]) } : trace;
    });
    const layout = { ...locus.views[name].layout, meta: { keys, names: locus.names } };
    // Starting WebGL takes longer than drawing a few thousand points without it.
    const figure = LocusLensFigures.prepare({ data, layout }, 5000);
    const whole = [...figure.layout.xaxis.range];
    const plot = byId("plot");
    if (plot.dataset.locus === locus.title) figure.layout.xaxis.range = plot.layout.xaxis.range;
    plot.dataset.locus = locus.title;
    for (const link of byId("choices").querySelectorAll(".segments a")) link.classList.toggle("on", link.textContent === name);
    Plotly.react(plot, figure.data, figure.layout, { ...index.config, doubleClick: false });
    plot.removeAllListeners("plotly_doubleclick");
    plot.on("plotly_doubleclick", () => Plotly.relayout(plot, { "xaxis.range": [...whole] }));
  }

  function link(words, address, kind) {
    return Object.assign(document.createElement("a"), { textContent: words, href: address, className: kind || "" });
  }

  async function route() {
    const wanted = decodeURIComponent(location.hash.slice(1));
    const at = index.loci.indexOf(wanted);
    byId("about").hidden = wanted !== "about";
    byId("list").hidden = wanted === "about" || at >= 0;
    byId("locus").hidden = at < 0;
    if (at < 0) return;
    const [locus] = await Promise.all([unpack("locus-" + at).then(JSON.parse), loadPlotly()]);
    // These were written, with every name escaped, by the program that wrote this file.
    byId("head").innerHTML = locus.head;
    byId("tables").innerHTML = locus.tables;
    const views = Object.assign(document.createElement("div"), { className: "segments" });
    for (const name of Object.keys(locus.views)) {
      views.appendChild(link(name, location.hash)).onclick = (event) => {
        event.preventDefault();
        draw(locus, name);
      };
    }
    const step = (words, to) => link(words, "#" + (index.loci[to] || ""), index.loci[to] ? "button" : "button off");
    byId("choices").replaceChildren(step("‹ Previous", at - 1), step("Next ›", at + 1), views);
    byId("plot").hidden = !views.children.length;
    if (views.children.length) draw(locus, views.firstChild.textContent);
    window.scrollTo(0, 0);
  }

  const index = JSON.parse(await unpack("index"));
  byId("search").addEventListener("input", (event) => {
    const words = event.target.value.trim().toLowerCase();
    const rows = [...byId("list").querySelectorAll("tbody tr")];
    rows.forEach((row, at) => (row.hidden = !index.words[at].includes(words)));
    byId("none").hidden = rows.some((row) => !row.hidden);
    location.hash = "";
  });
  window.addEventListener("hashchange", route);
  await route();
  setTimeout(loadPlotly, 100);
})();
