/* What a figure needs before Plotly draws it. The dashboard and the shared file both use this. */
window.LocusLensFigures = (function () {
  "use strict";
  let webgl;

  function hasWebGL() {
    if (webgl === undefined) webgl = Boolean(document.createElement("canvas").getContext("webgl"));
    return webgl;
  }

  const asText = (words) => words.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

  /* Points carry an index into the figure's list of names, so that each name is sent once. */
  function prepare(figure, fewestForWebGL = 0) {
    const dense = figure.data.reduce((sum, trace) => sum + (trace.type === "scattergl" ? trace.y.length || 0 : 0), 0);
    const useWebGL = dense >= fewestForWebGL && hasWebGL();
    const { keys, names } = figure.layout.meta;
    const labels = keys.map((key, at) => asText(names[at] ? names[at] + "  " + key : key));
    const data = figure.data.map((trace) => {
      const ready = { ...trace };
      if (trace.type === "scattergl" && !useWebGL) ready.type = "scatter";
      if (trace.customdata) {
        const series = trace.name ? "<br>" + trace.name : "";
        ready.hovertext = trace.customdata.map((at) => labels[at] + series);
      }
      return ready;
    });
    // Plotly writes into the layout that it is given.
    const { meta, ...layout } = figure.layout;
    return { data, layout: { ...structuredClone(layout), meta } };
  }

  return { prepare };
})();
