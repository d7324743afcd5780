# Table 2 of Niu, Martindale and Carpuat (2017), on open data: BLEU on informal, neutral and formal
# test lines, with no reranking and at three levels. docs/recipes.md describes the variables.

include $(dir $(lastword $(MAKEFILE_LIST)))../common.mk

N ?= 50
# Turns French lines on standard input into an n-best list.
DECODE ?= fsmt-decode -l fr-en --nbest $(N) --diverse
# A formal corpus and a conversational one, and the most lines to take from each.
CORPORA ?= europarl subtitles
TUNE_LINES ?= 500
TEST_LINES ?= 1000
# Or lists that are already made, with their references.
TUNE_NBEST ?= $(WORK)/tune.nbest
TEST_NBEST ?= $(WORK)/test.nbest
TUNE_REF ?= $(WORK)/tune.en
TEST_REF ?= $(WORK)/test.en
# Such as lexicon:FILE, for which the levels and the cuts are the paper's.
SCORER ?=
RESTARTS ?= 5
# Options of both learn and fsmt-bleu, such as --lowercase.
CASE ?=

scorer := $(if $(SCORER),--scorer $(SCORER))
levels := informal neutral formal
# Run 0 has the default weights, and the others a restart's.
outputs := $(WORK)/none.0.out $(foreach l,$(levels),$(patsubst %,$(WORK)/$l.%.out,$(shell seq 0 $(RESTARTS))))

.PHONY: show
show: $(WORK)/table.md
	@cat $<

$(WORK)/table.md: $(WORK)/bleu.jsonl $(outputs:.out=.json)
	$(PYTHON) $(HERE)/diagonal.py $< > $@

$(WORK):
	mkdir -p $@

# Lines spread evenly over a file, since neighbours come from one debate or film.
spread = for c in $(CORPORA); do f=$(DATA)/fr-en/$$c.$1.tsv; \
  awk -v n=$2 -v all=$$(wc -l < $$f) 'int(NR * n / all) > int((NR - 1) * n / all)' $$f; done

$(WORK)/tune.tsv: $(CORPORA:%=$(DATA)/fr-en/%.dev.tsv) | $(WORK)
	$(call spread,dev,$(TUNE_LINES)) > $@

$(WORK)/test.tsv: $(CORPORA:%=$(DATA)/fr-en/%.test.tsv) | $(WORK)
	$(call spread,test,$(TEST_LINES)) > $@

$(WORK)/%.en: $(WORK)/%.tsv
	cut -f2 $< > $@

$(WORK)/%.nbest: $(WORK)/%.tsv
	cut -f1 $< | $(DECODE) > $@

# Scored once, for all the runs.
$(WORK)/tune.scored: $(TUNE_NBEST) | $(WORK)
	fsmt-formality-score --nbest $(scorer) $< -o $@

$(WORK)/test.scored: $(TEST_NBEST) | $(WORK)
	fsmt-formality-score --nbest $(scorer) $< -o $@

$(WORK)/%.weights: $(WORK)/tune.scored $(TUNE_REF)
	fsmt-rerank learn $(scorer) $(CASE) --restarts 1 --seed $* --ref $(TUNE_REF) $< -o $@

# The stem is LEVEL.RUN.
weights = $(filter-out %/0.weights,$(WORK)/$(subst .,,$(suffix $*)).weights)
.SECONDEXPANSION:
$(WORK)/%.out: $(WORK)/test.scored $$(weights)
	fsmt-rerank $(scorer) $(addprefix --weights ,$(weights)) --level $(basename $*) --detokenize $< -o $@

$(WORK)/%.json: $(WORK)/%.out
	fsmt-formality-score $(scorer) -f 0 --summary --json $< -o $@

$(WORK)/bleu.jsonl: $(outputs) $(TEST_REF)
	fsmt-bleu --by-formality $(scorer) $(CASE) --json $(outputs:%=-i %) $(TEST_REF) -o $@
