# Formality and BLEU against the level asked for, by each way of reaching it: $(WORK)/dial.md and
# dial.svg. `steering` measures unmodified models on whole test sets.

include $(dir $(lastword $(MAKEFILE_LIST)))../common.mk

# The dial is measured on every so-manyth line of the subtitles.
EVERY ?= 3
# A command to report on files of `informal output<TAB>formal output`.
JUDGE ?=

subtitles := $(DATA)/fr-en/subtitles.test.tsv
plain := fsmt-decode -m google/flan-t5-base --prefix "translate French to English: "
levels := -0.8 -0.4 0 0.4 0.8
methods := adapters both steering reranking
outputs := $(foreach m,$(methods),$(levels:%=$(WORK)/$m.%.out))

.PHONY: show steering
show: $(WORK)/dial.md
	@cat $<

$(WORK)/dial.md $(WORK)/dial.svg &: $(WORK)/test.en $(outputs)
	$(PYTHON) $(HERE)/dial_plot.py $(WORK)/dial.svg $^ > $(WORK)/dial.md
	$(if $(JUDGE),for m in $(methods); do paste $(WORK)/$$m.{-0.8$(comma)0.8}.out > $(WORK)/$$m.tsv; done; \
	  $(JUDGE) $(methods:%=$(WORK)/%.tsv) >> $(WORK)/dial.md)
comma := ,

$(WORK):
	mkdir -p $@

$(WORK)/test.fr $(WORK)/test.en &: | $(WORK)
	awk -F'\t' 'NR % $(EVERY) == 0 { print $$1 > "$(WORK)/test.fr"; print $$2 > "$(WORK)/test.en" }' $(subtitles)

$(WORK)/adapters.%.out: $(WORK)/test.fr
	fsmt-decode -l fr-en --strength 0 --level $* $< -o $@

$(WORK)/both.%.out: $(WORK)/test.fr
	fsmt-decode -l fr-en --level $* $< -o $@

$(WORK)/steering.%.out: $(WORK)/test.fr
	$(plain) --level $* $< -o $@

$(WORK)/test.nbest: $(WORK)/test.fr
	$(plain) --nbest 10 $< -o $@

$(WORK)/reranking.%.out: $(WORK)/test.nbest
	fsmt-rerank --level $* $< -o $@

steering: $(WORK)/english.txt $(WORK)/german.txt
	@cat $^

# bash's `time` gives the seconds of each run.
$(WORK)/english.%.out: | $(WORK)
	TIMEFORMAT="level $*: %R s"; { time $(plain) --level $* <(cut -f1 $(subtitles)) -o $@; } 2> $(@:.out=.time)

$(WORK)/english.txt: $(foreach l,0 -0.4 0.4,$(WORK)/english.$l.out)
	paste $(wordlist 2,3,$^) > $(WORK)/english.tsv
	{ fsmt-bleu $(^:%=-i %) <(cut -f2 $(subtitles)); cat $(^:.out=.time); \
	  $(or $(JUDGE),fsmt-contrast --top 0) $(WORK)/english.tsv; } > $@

cocoa := $(DATA)/cocoa/en-de.test.tsv
$(WORK)/german.%.out: | $(WORK)
	cut -f1 $(cocoa) | fsmt-decode -m google-t5/t5-base --prefix "translate English to German: " --level $* -o $@

$(WORK)/german.txt: $(foreach l,0 -1 1,$(WORK)/german.$l.out)
	{ paste $< $< | fsmt-contrast -l de -r $(cocoa) --top 0; \
	  paste $(wordlist 2,3,$^) | fsmt-contrast -l de -r $(cocoa) --top 0; } > $@
