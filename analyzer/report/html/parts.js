'use strict';
// What the other scripts share. Text from the trace reaches the page only through text nodes.
const data = JSON.parse(document.getElementById('data').textContent);

// Spells out what would be invisible, or would reorder the text around it.
const visible = text => String(text).replace(/[\p{Cc}\p{Cf}]/gu,
  c => '\\u' + c.codePointAt(0).toString(16).padStart(4, '0'));

function scaled(value, step, names) {
  if (value === null || value === undefined) return '–';
  let unit = 0;
  for (; unit + 1 < names.length && Math.abs(value) >= step - 0.5; unit++) value /= step;
  return `${unit && Math.abs(value) < 999.5 ? value.toPrecision(3) : Math.round(value)} ${names[unit]}`;
}
const duration = ns => scaled(ns, 1000, ['ns', 'µs', 'ms', 's']);
const bytes = size => scaled(size, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);
const count = d3.format(',d');
const percent = d3.format('.1%');
const moment = ns => (ns / 1e9).toFixed(6) + 's';

// add(parent, 'p.dim', 'words')
function add(parent, what, text) {
  const [tag, ...classes] = what.split('.');
  const node = parent.append(tag).attr('class', classes.join(' ') || null);
  return text === undefined ? node : node.text(visible(text));
}

// A column is {title, value(row), show(value), words, draw(cell, row)}. Any with a value sorts.
function addTable(parent, columns, rows) {
  const table = add(parent, 'div.scroll').attr('tabindex', 0).append('table');
  const heads = table.append('thead').append('tr').selectAll('th').data(columns).join('th')
    .attr('scope', 'col').classed('words', column => column.words);
  const lines = table.append('tbody').selectAll('tr').data(rows).join('tr');
  lines.each(function (row) {
    for (const { value, show = String, words, draw } of columns) {
      const cell = add(d3.select(this), words ? 'td.words' : 'td', value && show(value(row)));
      if (draw) draw(cell, row);
    }
  });
  heads.filter(column => !column.value).text(column => column.title);
  heads.filter(column => column.value).append('button').text(column => column.title)
    .on('click', function (column) {
      const order = this.parentNode.ariaSort === 'descending' ? 'ascending' : 'descending';
      heads.attr('aria-sort', other => (other === column ? order : null));
      lines.sort((a, b) => d3[order](column.value(a), column.value(b)));
    });
}

function onSearch(id, search) {
  d3.select(id).on('input', function () { search(this.value.trim().toLowerCase()); });
}
