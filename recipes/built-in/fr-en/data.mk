# The training data of the fr-en and en-en model: $(WORK)/train.tsv and dev.tsv.
# Include it after common.mk, or run it alone with `make -f data.mk`.

ifndef ROOT
include $(dir $(lastword $(MAKEFILE_LIST)))../../common.mk
endif

# Tokens of the base model, sources and targets together.
TOKENS ?= 3300000
# Whether formal rewrites of English spell contractions out: always, never, or only where the source
# is tidy already. People who tidy up chat keep most contractions.
EXPAND ?= tidy

scripts := $(ROOT)/recipes/built-in/fr-en
# The chat spellings and typos are shared with the scorer's recipe.
script := PYTHONPATH="$(ROOT)/recipes/scorer$${PYTHONPATH:+:$$PYTHONPATH}" $(PYTHON) $(scripts)
checked := $(foreach kind,alternatives europarl paradetox talk,$(WORK)/$(kind).checked.tsv)

$(WORK)/train.tsv $(WORK)/dev.tsv &: $(checked) $(wildcard $(scripts)/*.py $(scripts)/tables/*)
	$(script)/mixture.py $(DATA) $(WORK) $(TOKENS) $(EXPAND) | tee $(WORK)/mixture.txt

$(WORK)/talk.en:
	mkdir -p $(@D)
	$(script)/candidates.py talk $(DATA) > $@

$(WORK)/talk.fr: $(WORK)/talk.en
	fsmt-decode -m google-t5/t5-base --prefix "translate English to French: " --beam 1 $< -o $@

$(WORK)/talk.candidates.tsv: $(WORK)/talk.fr $(WORK)/talk.en
	paste $^ > $@

$(WORK)/%.candidates.tsv:
	mkdir -p $(@D)
	$(script)/candidates.py $* $(DATA) > $@

# Taking the swearing out of a sentence moves it further than translating it does.
least_likeness := 0.8
$(WORK)/paradetox.checked.tsv: least_likeness := 0.7

$(WORK)/%.checked.tsv: $(WORK)/%.candidates.tsv
	$(script)/same_meaning.py $(least_likeness) < $< > $@
