// Draws the timeline, and returns a function that zooms it to a case or a pause.
function drawTimeline(chart) {
  const LEFT = 44, RIGHT = 16, TOP = 24, ROW = chart.busy.length > 16 ? 14 : 34;
  const KINDS = { run: 'running', syscall: 'syscall', assist: 'mark assist', mark: 'marking', pause: 'pause' };
  const box = d3.select('#chart'), canvas = box.select('canvas').node(), svg = box.select('svg');
  const rows = Math.max(chart.busy.length, d3.max(chart.closeups, c => c.procs.length) || 0) + 1;
  const height = TOP + rows * ROW, pen = canvas.getContext('2d'), axis = svg.append('g');
  const whole = d3.scaleLinear().domain([chart.from, Math.max(chart.to, chart.from + 1)]);
  let x = whole, chosen = null, query = '';

  for (const closeup of chart.closeups) {
    closeup.procs = closeup.procs.map(text => {
      const numbers = JSON.parse(`[${text}]`), tenures = [];
      for (let i = 0, end = closeup.from, g = 0; i < numbers.length; i += 4) {
        const begin = end + numbers[i];
        end = begin + numbers[i + 1];
        g += numbers[i + 3];
        tenures.push({ begin, end, g, label: chart.labels[numbers[i + 2]] });
      }
      return tenures;
    });
  }
  const firstAfter = d3.bisector(tenure => tenure.end).right;

  function fill(begin, end, row, share = 1) {
    const left = Math.max(x(begin), LEFT), right = Math.min(x(end), x.range()[1]);
    const size = (ROW - 3) * share;
    if (right >= left) pen.fillRect(left, TOP + (row + 1) * ROW - size, Math.max(right - left, 0.2), size);
  }

  function drawCloseup(closeup, colour) {
    const [from, to] = x.domain();
    const hits = new Set(chart.labels.filter(label => (label[1] + label[2]).toLowerCase().includes(query)));
    pen.fillStyle = colour.card;
    for (let row = 0; row < rows; row++) fill(closeup.from, closeup.to, row);
    for (const [kind, periods] of [['mark', closeup.marks], ['pause', closeup.pauses]]) {
      pen.fillStyle = colour[kind];
      for (const [begin, end] of periods) fill(begin, end, 0);
    }
    closeup.procs.forEach((tenures, p) => {
      for (let i = firstAfter(tenures, from); i < tenures.length && tenures[i].begin < to; i++) {
        const { begin, end, g, label } = tenures[i], left = Math.max(x(begin), LEFT);
        pen.globalAlpha = hits.has(label) || String(g) === query ? 1 : 0.12;
        pen.fillStyle = colour[label[0]];
        fill(begin, x(end) - left > 3 ? x.invert(x(end) - 1) : end, p + 1);
        pen.fillStyle = colour.page;
        const letters = Math.floor((x(end) - left - 6) / 7);
        if (letters > 4) pen.fillText(visible(label[1]).slice(0, letters), left + 3, TOP + (p + 1.5) * ROW + 6);
        pen.fillStyle = colour.text;
        if (g === chosen?.goroutine) fill(begin, Math.max(end, x.invert(left + 2)), p + 1, 0.15);
      }
    });
    pen.globalAlpha = 1;
  }

  function draw() {
    const [from, to] = x.domain(), style = getComputedStyle(canvas);
    const colour = Object.fromEntries([...Object.keys(KINDS), 'card', 'page', 'text']
      .map(name => [name, style.getPropertyValue('--' + name)]));
    pen.clearRect(0, 0, x.range()[1] + RIGHT, height);
    [chart.gc, ...chart.busy].forEach((shares, row) => {
      pen.fillStyle = row ? colour.run : colour.mark;
      shares.forEach((share, i) =>
        fill(chart.from + i * chart.slice, chart.from + (i + 1) * chart.slice, row, share / 100));
    });
    // From afar, how busy a P was says more than its thousands of slivers.
    const near = query || to - from < 200 * chart.slice;
    const shown = chart.closeups.filter(c => near && c.to > from && c.from < to);
    shown.forEach(closeup => drawCloseup(closeup, colour));
    pen.fillStyle = colour.text;
    for (const edge of chosen ? [chosen.from_ns, chosen.to_ns] : []) {
      if (x(edge) >= LEFT) pen.fillRect(x(edge), TOP, 1, height);
    }
    const ticks = x.range()[1] / 120, seconds = x.copy().domain([from / 1e9, to / 1e9]);
    axis.attr('transform', `translate(0,${TOP - 2})`)
      .call(d3.axisTop(seconds).ticks(ticks).tickFormat(s => seconds.tickFormat(ticks)(s) + ' s'));
    d3.select('#view').text(`--from ${moment(from)} --to ${moment(to)}`);
    d3.select('#chart-note').text(shown.length ? 'Each block is one goroutine. Point at one to see it.'
      : near ? 'The page has no detail here. Run weft report with the --from and --to above.'
        : 'Height shows how busy each P was, and how much of the CPU the GC took. Zoom in for goroutines.');
  }

  function describe() {
    const [px, py] = d3.mouse(canvas), time = x.invert(px), p = Math.floor((py - TOP) / ROW) - 1;
    const tenures = chart.closeups.find(c => c.from <= time && time < c.to)?.procs[p] ?? [];
    const tenure = tenures[firstAfter(tenures, time)];
    if (!tenure || x(tenure.begin) > px + 2) return;
    const [kind, group, site] = tenure.label;
    d3.select('#chart-note').text(visible(`Goroutine ${tenure.g}, ${group}: ${KINDS[kind]}${site}, ` +
      `for ${duration(tenure.end - tenure.begin)} from ${moment(tenure.begin)}`));
  }

  const zoom = d3.zoom().scaleExtent([1, Math.max((chart.to - chart.from) / 2000, 1)])
    .filter(() => (d3.event.type === 'wheel' ? d3.event.ctrlKey : !d3.event.button))
    .on('zoom', () => { x = d3.event.transform.rescaleX(whole); draw(); });

  function show(from, to) {
    const scale = (whole.range()[1] - LEFT) / (whole(to) - whole(from));
    box.call(zoom.transform, d3.zoomIdentity.translate(LEFT, 0).scale(scale).translate(-whole(from), 0));
  }

  function layOut() {
    const width = box.node().clientWidth, area = [[LEFT, 0], [width - RIGHT, height]], view = x.domain();
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = '11px ui-monospace, monospace';
    whole.range([LEFT, width - RIGHT]);
    zoom.extent(area).translateExtent(area);
    show(...view);
  }

  const pan = step => box.call(zoom.translateBy, step / d3.zoomTransform(box.node()).k, 0);
  const zoomIn = () => box.call(zoom.scaleBy, 2), zoomOut = () => box.call(zoom.scaleBy, 0.5);
  const showAll = () => show(...whole.domain());
  const keys = { '+': zoomIn, '=': zoomIn, '-': zoomOut, 0: showAll, ArrowLeft: () => pan(100), ArrowRight: () => pan(-100) };
  box.call(zoom).on('pointermove', describe).on('keydown', () => {
    if (!keys[d3.event.key] || d3.event.ctrlKey || d3.event.metaKey || d3.event.altKey) return;
    d3.event.preventDefault();
    keys[d3.event.key]();
  });
  d3.select('#zoom-in').on('click', zoomIn);
  d3.select('#zoom-out').on('click', zoomOut);
  d3.select('#zoom-all').on('click', showAll);
  onSearch('#timeline-search', text => { query = text; draw(); });
  for (let row = 0; row < rows; row++) {
    add(svg, 'text', row ? `P ${row - 1}` : 'GC').attr('y', TOP + (row + 0.5) * ROW + 6);
  }
  for (const [kind, name] of Object.entries(KINDS)) {
    add(d3.select('#legend'), 'span', name).insert('i').lower().style('background', `var(--${kind})`);
  }
  addEventListener('resize', layOut);
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', draw);
  layOut();

  return stretch => {
    const margin = Math.max(stretch.duration_ns / 5, 1000);
    chosen = stretch;
    show(Math.max(stretch.from_ns - margin, chart.from), Math.min(stretch.to_ns + margin, chart.to));
    if (stretch.goroutine) d3.select('#chart-note').text(`Between the lines: goroutine ${stretch.goroutine}, underlined where it ran.`);
    document.getElementById('timeline').scrollIntoView();
    box.node().focus();
  };
}
