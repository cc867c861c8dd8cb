// Every number and table comes from a notebook's results. A missing key stops the build.
#let entries(key) = json("results/" + key.split(".").first() + ".json")
#let stored(key) = entries(key).at(key.split(".").last()).value

// Whether `key` exists, for content that is shown only once its study is recorded.
#let has(key) = key.split(".").last() in entries(key)

// In HTML, `body` links to the provenance of `key`.
#let traced(key, body) = context if target() == "html" {
  html.elem("a", attrs: (href: "../site/numbers.html#" + key, class: "traced", title: key), body)
} else { body }

#let num(key) = traced(key, stored(key))

// A link cannot contain a table or a block of text, so the provenance link follows `body`.
#let with-trace(key, body) = {
  body
  context if target() == "html" { html.elem("p", attrs: (class: "source"), traced(key)[Where this comes from]) }
}

#let verbatim(key, block: false) = (if block { with-trace } else { traced })(key, raw(stored(key), block: block))

#let results-table(key, words: 1, ..options) = {
  let (header, ..rows) = stored(key)
  set text(size: 8.5pt)
  set par(justify: false)
  with-trace(key, table(
    columns: header.len(),
    align: (column, _) => if column < words { left } else { right },
    stroke: (_, row) => (bottom: if row == 0 { 0.6pt } else { 0.3pt + luma(205) }),
    inset: (x: 5pt, y: 3.5pt),
    ..options,
    table.header(..header.map(strong)),
    ..rows.flatten(),
  ))
}

#let plot(name, alt, caption) = figure(
  traced("figure." + name, image("../figures/" + name + ".svg", alt: alt)),
  kind: image,
  caption: caption,
)

// As `plot`. In HTML, each row of the table `key` is a tooltip over a point: left offset, top offset and text.
#let hinted-plot(name, key, alt, caption) = context if target() == "html" {
  let hint((left, top, words)) = html.elem(
    "span",
    attrs: (class: "hint", tabindex: "0", style: "left: " + left + "; top: " + top),
    html.elem("span", words),
  )
  let picture = traced("figure." + name, image("../figures/" + name + ".svg", alt: alt))
  figure(
    html.elem("div", attrs: (class: "hinted"), picture + stored(key).slice(1).map(hint).join()),
    kind: image,
    caption: caption,
  )
} else { plot(name, alt, caption) }

#let tabled(key, ..options) = figure(
  results-table(key, ..options.named()),
  kind: table,
  caption: options.pos().first(),
)

#let paper(name, body) = {
  set document(title: name, date: none)
  set text(size: 10.5pt, lang: "en", region: "gb")
  set par(justify: true)
  set heading(numbering: "1.1")
  show figure.where(kind: table): set figure.caption(position: top)
  show figure.caption: set text(size: 9pt)
  context if target() == "html" {
    html.elem("style", read("style.css"))
    title()
    body
  } else {
    set page(paper: "a4", margin: (x: 2.1cm, y: 1.9cm), numbering: "1")
    show figure: set block(above: 1.2em, below: 1.2em)
    show figure.caption: set align(left)
    title()
    body
  }
}
