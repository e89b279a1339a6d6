const { summary, explain, tuning } = data;
const timeColumn = (title, value) => ({ title, value, show: duration });
const textColumn = (title, value) => ({ title, value, words: true });
const countColumn = (title, value) => ({ title, value, show: count });

function addCard(parent, title, text, alert) {
  const card = add(parent, alert ? 'div.card.alert' : 'div.card');
  if (title) add(card, 'h3', title);
  add(card, 'p', text);
  return card;
}

function addFigure(parent, plot) {
  const figure = add(parent, 'figure');
  add(figure, 'div.scroll').append('img').attr('alt', plot.title).attr('src', 'data:image/svg+xml;base64,' + plot.svg);
  add(figure, 'figcaption.dim', plot.caption);
}

function showFindings(section) {
  if (!summary.complete) addCard(section, 'Incomplete', 'The file is cut or damaged. This page shows the part that could be read.', true);
  for (const finding of explain?.findings ?? []) {
    const card = addCard(section, finding.title, finding.text, true);
    add(card, 'p', 'What to try: ' + finding.advice);
    add(card, 'code.dim', finding.command);
  }
  for (const found of explain ? [] : tuning.diagnoses) addCard(section, found.title, found.evidence, true);
  if (!explain?.findings.length) addCard(section, '', data.no_finding ?? tuning.headline);
  const tiles = add(section, 'dl.tiles'), { gc, goroutines, sched } = summary;
  for (const [title, value, show] of [
    ['Latency p99', explain?.unit?.latency_ns.p99, duration],
    ['Wait for a P, p99', sched.latency_ns.p99, duration],
    ['Longest GC pause', gc.stw_max_ns, duration],
    ['GC cycles', gc.cycles, count],
    ['Peak heap', gc.heap_max_bytes, bytes],
    ['Goroutines', goroutines.alive_at_end, n => `${count(goroutines.alive_at_start)} → ${count(n)}`],
  ].filter(tile => Number.isFinite(tile[1]))) {
    const tile = add(tiles, 'div');
    add(tile, 'dt.dim', title);
    add(tile, 'dd', show(value));
  }
}

function showSplit(section, heading, first, rows) {
  const share = row => row.extra_ns / explain.extra_ns;
  add(section, 'h3', heading);
  addTable(section, [
    first, timeColumn('Slow', row => row.slow_ns), timeColumn('Typical', row => row.typical_ns),
    { title: 'Of the extra', value: share, show: percent },
    { title: '', draw: (cell, row) => add(cell.classed('bar', true), 'span').style('width', percent(Math.min(Math.max(share(row), 0), 1))) },
  ], rows);
}

function showLatency(section, zoomTo) {
  if (!explain.cause) add(section, 'p', explain.verdict);
  if (explain.extra_ns > 0) {
    add(section, 'p', `The ${count(explain.slow_cases)} slowest of ${count(explain.unit.latency_ns.count)} ` +
      `${explain.unit.text} take ${duration(explain.slow_ns)} on average, and typical ones ${duration(explain.typical_ns)}.`);
    showSplit(section, 'Where the time goes', textColumn('Spent on', row => row.title),
      explain.parts.filter(row => row.slow_ns || row.typical_ns));
    showSplit(section, 'What it was waiting on, following wakeups', {
      ...textColumn('Cause', row => row.title),
      draw: (cell, row) => row.evidence.slice(0, 1).forEach(piece => add(cell, 'div.dim', piece.text)),
    }, explain.causes.filter(row => row.extra_ns >= explain.extra_ns / 25));
  }
  for (const [heading, stretches] of [['The worst cases', explain.worst], ['The longest pauses', explain.long_pauses]]) {
    if (!stretches.length) continue;
    add(section, 'h3', heading);
    addTable(section, [
      { title: 'Timeline', draw: (cell, row) => add(cell, 'button.show', 'Show').on('click', () => zoomTo(row)) },
      timeColumn('Took', row => row.duration_ns), { title: 'From', value: row => row.from_ns, show: moment },
      {
        ...textColumn('Its largest piece', row => (row.reason ? `${row.reason}: ${row.text}` : row.text)),
        draw: (cell, row) => {
          if (row.mark_share >= 0.01) add(cell, 'div.dim', `${percent(row.mark_share)} of it inside a mark phase`);
          if (row.trace_id) add(cell, 'div.dim', `trace id ${row.trace_id}, span id ${row.span_id}`);
        },
      },
    ], stretches);
  }
}

function showGoroutines(section, { leaks, groups }) {
  add(section, 'p', leaks.verdict);
  const heading = (title, key) => add(section, 'h3',
    title + (groups[key + '_count'] > groups[key].length ? ` (the first ${groups[key].length})` : ''));
  heading('By start function', 'groups');
  addTable(section, [
    textColumn('Function', row => row.function), countColumn('Count', row => row.count),
    countColumn('Alive at the end', row => row.alive_at_end), timeColumn('Running', row => row.state_ns.running),
    timeColumn('Waiting for a P', row => row.state_ns.runnable), timeColumn('In syscalls', row => row.state_ns.syscall),
    timeColumn('Blocked', row => row.state_ns.waiting),
  ], groups.groups);
  for (const [title, key] of [['Tasks', 'tasks'], ['Regions', 'regions']].filter(kind => groups[kind[1]].length)) {
    heading(title, key);
    addTable(section, [textColumn('Name', row => row.name), countColumn('Count', row => row.duration_ns.count),
      ...['p50', 'p99', 'max'].map(rank => timeColumn(rank, row => row.duration_ns[rank]))], groups[key]);
  }
  onSearch('#group-search', text => section.selectAll('tbody tr')
    .property('hidden', row => !(row.function ?? row.name).toLowerCase().includes(text)));
}

function showTuning(section) {
  const card = addCard(section, tuning.headline, tuning.reason ?? '');
  if (tuning.advice) add(card, 'code', tuning.advice.setting);
  for (const found of explain ? tuning.diagnoses : []) add(section, 'p', `${found.title}. ${found.evidence}`);
  if (data.tuning_plot) addFigure(section, data.tuning_plot);
  if (tuning.options.length) {
    addTable(section, [
      textColumn('Setting', row => row.setting), countColumn('Cycles', row => row.cycles),
      { title: 'Peak heap', value: row => row.peak_heap_bytes, show: bytes },
      { title: 'GC share of the CPU', value: row => row.gc_cpu_share, show: percent },
    ], tuning.options);
  }
  for (const note of tuning.notes) add(section, 'p.dim', note);
}

document.title = visible(`${data.name} – weft report`);
d3.select('h1').text(visible(data.name));
d3.select('#about').text(`${{ go: 'Go trace', weft: 'weft trace', gctrace: 'gctrace log' }[summary.source]} of ` +
  `${duration(summary.duration_ns)}${summary.procs ? ` on ${summary.procs} Ps` : ''}, read by weft ${data.version}`);
showFindings(d3.select('#findings'));
const figures = d3.select('#plots');
data.plots.forEach(plot => addFigure(figures, plot));
if (data.plot_error) add(figures, 'p', 'Plots are missing: ' + data.plot_error);
showTuning(d3.select('#tuning'));
if (explain) {
  showLatency(d3.select('#latency'), drawTimeline(data.chart));
  showGoroutines(d3.select('#goroutines'), data);
} else {
  d3.selectAll('#latency, #timeline, #goroutines').remove();
}
if (data.flames?.length) drawFlames(data.flames);
else d3.select('#flames').remove();
for (const section of document.querySelectorAll('section')) {
  add(d3.select('nav'), 'a', section.querySelector('h2').textContent).attr('href', '#' + section.id);
}
