function drawFlames(flames) {
  const ROW = 20, box = d3.select('#flame');
  let root, top, query = '';
  const matches = node => query !== '' && node.depth > 0 && node.data[0].toLowerCase().includes(query);
  const label = node => visible(`${node.data[0]}: ${duration(node.value)}, ${percent(node.value / root.value)}`);
  const hue = name => [...name.split('.')[0]].reduce((sum, c) => (sum * 31 + c.charCodeAt(0)) % 140, 0) + 150;

  function move(node) {
    const level = box.selectAll('button').data().filter(other => other.depth === node.depth)
      .sort((a, b) => a.x0 - b.x0);
    const next = {
      ArrowUp: node.parent, ArrowDown: node.children?.[0],
      ArrowLeft: level[level.indexOf(node) - 1], ArrowRight: level[level.indexOf(node) + 1],
    }[d3.event.key];
    if (d3.event.key.startsWith('Arrow')) d3.event.preventDefault();
    box.selectAll('button').filter(other => other === next).node()?.focus();
  }

  function draw() {
    const x = d3.scaleLinear().domain([top.x0, top.x1]).range([0, 100]).clamp(true);
    const nodes = [...top.ancestors().slice(1), ...top.descendants()]
      .filter(node => x(node.x1) - x(node.x0) > 200 / box.node().clientWidth);
    const note = node => d3.select('#flame-note').text(label(node));
    box.style('height', ROW * (1 + d3.max(nodes, node => node.depth)) + 'px')
      .selectAll('button').data(nodes).join('button')
      .text(node => visible(node.data[0])).attr('title', label).classed('match', matches)
      .attr('tabindex', node => (node === top ? 0 : -1)).style('--hue', node => hue(node.data[0]))
      .style('left', node => x(node.x0) + '%').style('top', node => ROW * node.depth + 'px')
      .style('width', node => x(node.x1) - x(node.x0) + '%')
      .on('focus pointerenter', note).on('keydown', move)
      .on('click', node => { top = node; draw(); box.select('[tabindex="0"]').node().focus(); });
    const outermost = root.descendants().filter(n => matches(n) && !n.ancestors().slice(1).some(matches));
    d3.select('#flame-matches').text(query && `${percent(d3.sum(outermost, n => n.value) / root.value)} matches`);
  }

  function choose(flame) {
    root = d3.hierarchy(flame.tree, node => node.slice(2)).each(node => { node.value = node.data[1] || 1; });
    top = d3.partition()(root.sort((a, b) => b.value - a.value));
    draw();
  }

  d3.select('#flame-kind').on('change', function () { choose(flames[this.selectedIndex]); })
    .selectAll('option').data(flames).join('option').text(flame => `${flame.title} (${duration(flame.tree[1])})`);
  onSearch('#flame-search', text => { query = text; draw(); });
  choose(flames[0]);
}
