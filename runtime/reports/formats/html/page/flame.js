// The flame graph, drawn by d3-flame-graph. The library is given only the frames that are wide
// enough to see, and a zoom gives it new ones, so the size of the call tree does not matter.
"use strict";

{
  const FRAME_HEIGHT = 20;
  const LEAST_PIXELS = 3;
  const GROUP_PIXELS = 90;
  const MOST_FRAMES = 2500;
  const HINT =
    "Width is time, with callees below their callers. Click a frame to zoom, and one above it to go back.";

  // A sum has the greatest mark of its terms.
  const sumOfContexts = (members) => ({
    ns: sumOf(members, (member) => member.ns),
    mark: d3.max(members, (member) => member.mark),
  });

  // Parents come before their children, and the root is first.
  const root = { parent: null, name: "all", children: [] };
  const contexts = [root];
  for (const [parentNumber, number, ns, mark, time, share, self, calls] of details.contexts) {
    const [parent, row] = [contexts[parentNumber], report.functions[number - 1]];
    const name = row?.name ?? "[context not kept]";
    const context = { parent, name, row, children: [], ns, mark, time, share, self, calls };
    contexts.push(context);
    if (ns) parent.children.push(context);
  }
  Object.assign(root, sumOfContexts(root.children), { time: details.contexts_total });

  // One frame for siblings that are too narrow to show. Zooming into it opens it.
  const groupOf = (parent, members) => ({
    parent,
    name: `[${formatCount(members.length)} more]`,
    children: members,
    isGroup: true,
    ...sumOfContexts(members),
  });

  const visibleChildren = (context, pixelNs) => {
    const visible = [];
    let narrow = [];
    let narrowNs = 0;
    const closeGroup = () => {
      if (narrowNs >= LEAST_PIXELS * pixelNs) visible.push(groupOf(context, narrow));
      [narrow, narrowNs] = [[], 0];
    };
    for (const child of context.children.sort((left, right) => right.ns - left.ns)) {
      if (child.ns >= LEAST_PIXELS * pixelNs) {
        visible.push(child);
        continue;
      }
      narrow.push(child);
      narrowNs += child.ns;
      if (narrowNs >= GROUP_PIXELS * pixelNs) closeGroup();
    }
    closeGroup();
    return visible;
  };

  // The frames below `focus`, level by level, under a chain of its callers.
  const framesAround = (focus, width) => {
    const frameOf = (context, ns) => ({ name: context.name, value: ns, context, children: [] });
    const frames = [frameOf(focus, focus.ns)];
    for (const frame of frames) {
      if (frame.context.isGroup && frame.context !== focus) continue;
      const children = visibleChildren(frame.context, focus.ns / width);
      const isCut = frames.length > MOST_FRAMES && children.length;
      const shown = isCut ? [groupOf(frame.context, frame.context.children)] : children;
      frame.children = shown.map((child) => frameOf(child, child.ns));
      frames.push(...frame.children);
    }
    let [top] = frames;
    for (let caller = focus.parent; caller; caller = caller.parent) {
      top = { ...frameOf(caller, focus.ns), children: [top], fade: true };
    }
    return top;
  };

  const describeTime = ({ ns, mark, time, share }) =>
    `${time ?? formatDuration(ns, mark)}, ${share ?? formatPercent((100 * ns) / root.ns)}% of all`;

  const describe = (context) =>
    [
      describeTime(context),
      context.row && `self ${context.self}`,
      context.row && withNoun(context.calls, "call"),
      context.name,
    ]
      .filter(Boolean)
      .join(" \u00b7 ");

  const container = byId("flame-graph");
  const search = byId("flame-search");
  let focus = root;
  let isMatch = () => false;
  let palette;

  const holdsMatch = (context) => isMatch(context) || context.children.some(holdsMatch);

  // A function has the same hue wherever it appears.
  const colorOf = ({ data: { context } }) => {
    if (context.isGroup ? holdsMatch(context) : isMatch(context)) return palette.match;
    if (!context.row) return palette.plain;
    const hash = [...context.name].reduce(
      (sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973,
      0,
    );
    return `hsl(${8 + (hash % 38)} ${palette.tone})`;
  };

  const draw = () => {
    palette = {
      tone: themeValue("flame-tone"),
      plain: themeValue("flame-plain"),
      match: themeValue("flame-match"),
    };
    byId("flame-reset").hidden = focus === root;
    const width = container.clientWidth;
    const frames = framesAround(focus, width);
    const chart = flamegraph
      .default()
      .width(width)
      .height((d3.hierarchy(frames).height + 1.5) * FRAME_HEIGHT)
      .cellHeight(FRAME_HEIGHT)
      .inverted(true)
      .transitionDuration(0)
      .setColorMapper(colorOf)
      .setLabelHandler(({ data }) => describe(data.context))
      .setDetailsHandler((text) => {
        byId("flame-pointed").textContent = text ?? HINT;
      })
      .onClick(({ data: { context } }) => {
        zoomTo(context);
        if (context.row) announce("select-function", context.row);
      });
    const { scrollTop } = container;
    container.replaceChildren();
    d3.select(container).datum(frames).call(chart);
    chart.update(); // or new frames would grow from nothing, at each key that is typed
    container.scrollTop = scrollTop;
    byId("flame-pointed").textContent = HINT;
  };

  const zoomTo = (context) => {
    focus = context;
    draw();
  };

  const highlight = (test) => {
    isMatch = test ?? (() => false);
    // Time inside a match is counted once, whatever else matches there.
    const matchesIn = (context) =>
      isMatch(context) ? [context] : context.children.flatMap(matchesIn);
    const matches = test ? matchesIn(root) : [];
    byId("flame-status").textContent = !test
      ? ""
      : matches.length
        ? `Matches: ${describeTime(matches.length > 1 ? sumOfContexts(matches) : matches[0])}`
        : "Nothing matches";
    draw();
  };

  if (root.ns) {
    search.oninput = () => {
      const text = search.value.trim().toLowerCase();
      highlight(text ? (context) => context.row?.name.toLowerCase().includes(text) : null);
    };
    byId("flame-reset").onclick = () => zoomTo(root);
    listen("show-in-flame", (row) => {
      search.value = row.name;
      // As far out as leaves its widest frame easy to see.
      const widest = d3.greatest(contexts, (context) => (context.row === row ? context.ns : 0));
      for (focus = widest; focus.parent?.ns < 20 * widest.ns;) focus = focus.parent;
      highlight((context) => context.row === row);
      byId("flame").scrollIntoView();
    });
    listen("theme", draw);
    onWidthChange(container, draw);
    draw();
  } else {
    container.append(element("p.empty", "No call was timed."));
    search.hidden = byId("flame-reset").hidden = true;
  }
}
