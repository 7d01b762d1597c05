const $ = id => document.getElementById(id);
const data = JSON.parse($("data").textContent);

// Text goes in as text, never as markup.
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

async function unpack(text) {
  const bytes = new Blob([Uint8Array.from(atob(text), c => c.charCodeAt(0))]);
  return new Response(bytes.stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// A grid is a list of rows of digits. A missing or spare cell is wrong too.
function wrongCells(rows, target) {
  let count = 0;
  for (let y = 0; y < Math.max(rows.length, target.length); y++)
    for (let x = 0; x < Math.max(rows[y]?.length ?? 0, target[y]?.length ?? 0); x++)
      count += rows[y]?.[x] !== target[y]?.[x];
  return count;
}

// Painting waits until a grid is near the window, since a page may have thousands.
const painter = new IntersectionObserver(entries => entries.forEach(({target, isIntersecting}) => {
  if (isIntersecting) { painter.unobserve(target); target.paint(); }
}), {rootMargin: "600px"});

// Crosses mark where `rows` differs from `target`, and dots the cells of `layer`.
function figure(caption, rows, {cell, target, layer, colours = data.colours, lines = "#555"} = {}) {
  const [height, width] = [rows.length, rows[0].length];
  cell ??= Math.max(6, Math.min(18, Math.floor(150 / Math.max(height, width))));
  const canvas = make("canvas", {width: width * cell + 1, height: height * cell + 1, role: "img"});
  canvas.paint = () => {
    const pen = canvas.getContext("2d");
    pen.fillStyle = lines;
    pen.fillRect(0, 0, canvas.width, canvas.height);
    rows.forEach((row, y) => [...row].forEach((digit, x) => {
      const above = /\d/.test(layer?.[y]?.[x]), shown = above ? layer[y][x] : digit;
      pen.fillStyle = colours[shown];
      pen.fillRect(x * cell + 1, y * cell + 1, cell - 1, cell - 1);
      pen.fillStyle = pen.strokeStyle = "0169".includes(shown) ? "white" : "black";
      const [a, b, size] = [(x + .25) * cell + .5, (y + .25) * cell + .5, cell / 2];
      if (target && target[y]?.[x] !== digit)
        pen.stroke(new Path2D(`M${a} ${b}l${size} ${size}m0 ${-size}l${-size} ${size}`));
      else if (above) pen.fillRect(a + size / 4, b + size / 4, size / 2, size / 2);
    }));
  };
  painter.observe(canvas);
  const wrong = target && wrongCells(rows, target);
  canvas.ariaLabel = `${caption}, ${height} × ${width}`
    + (wrong ? `, ${wrong} wrong cell${wrong > 1 ? "s" : ""}` : "");
  return make("figure", {}, canvas, make("figcaption", {}, canvas.ariaLabel));
}

// All of a task's grids after so many actions of its program.
function frame(program, step) {
  const last = step === program.steps.length;
  return program.pairs.map(({name, grids, layers, target}) => make("div", {className: "pair"},
    figure(name, grids[step], last ? {target} : {layer: layers[step]}),
    ...target ? [figure("output", target)] : []));
}
