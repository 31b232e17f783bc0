// The weights of the search. A page of source comes after every page of the manual.
var Scorer = {
  score: ([page, , , , score]) => score - (page.startsWith("source/") ? 100 : 0),
  objNameMatch: 11,
  objPartialMatch: 6,
  objPrio: { 0: 15, 1: 5, 2: -5 },
  objPrioDefault: 0,
  title: 15,
  partialTitle: 7,
  term: 5,
  partialTerm: 2,
};
