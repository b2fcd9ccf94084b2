// The gallery's cards and filters. Text reaches the page only as text nodes.
"use strict";

const CARDS_AT_A_TIME = 6;
const gallery = JSON.parse(document.getElementById("gallery-content").textContent);
const [filters, found, cards, more] = ["filters", "found", "cards", "more"].map((id) =>
  document.getElementById(id),
);
// The datasets take turns, so that the first cards show each.
const questions = Object.entries(gallery.datasets)
  .flatMap(([dataset, each]) => each.questions.map((q, rank) => ({ ...q, dataset, rank })))
  .sort((a, b) => a.rank - b.rank);
let waiting = [];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function picture(dataset, image) {
  const src = `data:image/jpeg;base64,${gallery.datasets[dataset].thumbnails[image]}`;
  return Object.assign(new Image(), { src, alt: `Image ${image}` });
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

// A user's own set lacks the authors' rule, and has its official metric in that place.
function scorerOf(prediction, wanted) {
  return wanted in prediction.scores ? wanted : "vqa";
}

function passes(question, prediction, wanted) {
  const outcome = prediction.scores[scorerOf(prediction, wanted.scorer)] > 0 ? "right" : "wrong";
  const has = { model: prediction.model, dataset: question.dataset, shots: prediction.shots, outcome };
  const texts = [question.question, question.answer, ...question.answers, prediction.prediction];
  return (
    Object.entries(has).every(([name, value]) => ["", String(value)].includes(wanted[name])) &&
    texts.some((text) => text.toLowerCase().includes(wanted.text.trim().toLowerCase()))
  );
}

function outputRow(prediction, scorer) {
  const [score, match] = [prediction.scores[scorer], prediction.matches[scorer]];
  const mark = score === 0 ? "✗ wrong" : score === 1 ? "✓ right" : `✓ ${score.toFixed(1)}`;
  const output = element("td", "", element("samp", "", prediction.prediction.replaceAll("\n", "↵")));
  if (match !== null) output.append(element("small", "", `matched to: ${match}`));
  const model = `${gallery.labels.models[prediction.model]}, ${prediction.shots}-shot`;
  const verdict = element("td", score > 0 ? "right" : "wrong", mark);
  return element("tr", "", element("th", "", model), output, verdict);
}

function prompt(question, index, predictions) {
  const turns = question.prompts[index];
  const piece = (text) => element("samp", "", text.replaceAll("\n", "↵\n"));
  const pieces = turns.map((turn) =>
    element("div", "", piece(turn.before), picture(question.dataset, turn.image), piece(turn.after)),
  );
  const isShared = question.prompts.filter((each) => each.length === turns.length).length === 1;
  const models = predictions.filter((p) => p.prompt === index).map((p) => gallery.labels.models[p.model]);
  const title = `Prompt with ${counted(turns.length - 1, "shot")}${isShared ? "" : `: ${models.join(", ")}`}`;
  return element("details", "", element("summary", "", title), element("div", "prompt", ...pieces));
}

function card({ question, predictions, wanted }) {
  const scorer = scorerOf(predictions[0], wanted);
  const instead = scorer === wanted ? "" : ` · ${gallery.labels.scorers[scorer]}`;
  const others = [...new Set(question.answers)].filter((answer) => answer !== question.answer);
  const drawn = question.drawn === "solved" ? " · drawn among the solved" : "";
  const about = element(
    "div",
    "",
    element("small", "", `${gallery.labels.datasets[question.dataset]} · ${question.question_id}${drawn}${instead}`),
    element("h4", "", question.question),
    "Reference: ",
    element("b", "", question.answer),
    element("small", "", others.length ? `also: ${others.join(", ")}` : ""),
  );
  const prompts = [...new Set(predictions.map((prediction) => prediction.prompt))];
  return element(
    "article",
    "card",
    element("header", "", picture(question.dataset, question.image), about),
    element("table", "", ...predictions.map((prediction) => outputRow(prediction, scorer))),
    ...prompts.map((index) => prompt(question, index, predictions)),
  );
}

function showMore() {
  cards.append(...waiting.splice(0, CARDS_AT_A_TIME).map(card));
  more.hidden = waiting.length === 0;
}

function filter() {
  const wanted = Object.fromEntries(new FormData(filters));
  waiting = questions
    .map((question) => ({
      question,
      predictions: question.predictions.filter((each) => passes(question, each, wanted)),
      wanted: wanted.scorer,
    }))
    .filter((each) => each.predictions.length);
  const outputs = waiting.reduce((sum, each) => sum + each.predictions.length, 0);
  found.textContent = `${counted(outputs, "output")} to ${counted(waiting.length, "question")}`;
  cards.replaceChildren();
  showMore();
}

filters.addEventListener("input", filter);
filters.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", showMore);
filter();
