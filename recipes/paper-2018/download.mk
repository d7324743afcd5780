# The open corpora. Only `make download` fetches anything, and it replaces no file.

SUBTITLES_URL ?= https://object.pouta.csc.fi/OPUS-OpenSubtitles/v2016/moses/en-fr.txt.zip
TATOEBA_URL ?= https://www.manythings.org/anki/fra-eng.zip
PARADETOX_URL ?= https://raw.githubusercontent.com/s-nlp/paradetox/main/paradetox/paradetox.tsv
SMS_URL ?= https://www.comp.nus.edu.sg/~nlp/sw/sm_norm_mt.tar.gz
CAPP_URL ?= https://raw.githubusercontent.com/anirudhsom/CAPP-Dataset/HEAD/Dataset/train.csv
# The open scale takes one subtitle in so many.
SUBTITLES_STEP ?= 600

corpora := $(CHAT) $(POLITE) $(bilingual)
missing := $(filter-out $(wildcard $(corpora)),$(corpora))
archives := $(DATA)/downloads

download: $(missing)

ifeq ($(filter download,$(MAKECMDGOALS)),)

$(missing):
	$(error $@ is missing; set DATA to the folder of corpora, or run the target download)

else

$(archives)/%:
	@mkdir -p $(@D)
	curl --fail --location --retry 3 --continue-at - --output $@.part '$($*_URL)'
	mv $@.part $@

define unpack
@mkdir -p $(@D)
$(PYTHON) $(HERE)/unpack_corpus.py $1 $< $@
endef

$(filter %/tatoeba.train.tsv.xz,$(missing)): $(archives)/TATOEBA
	$(call unpack,tatoeba)

$(filter %/paradetox.tsv.xz,$(missing)): $(archives)/PARADETOX
	$(call unpack,paradetox)

$(filter %/sms.tsv,$(missing)): $(archives)/SMS
	$(call unpack,sms)

$(filter %/capp.tsv.xz,$(missing)): $(archives)/CAPP
	$(call unpack,capp)

$(filter %/subtitles.train.tsv.xz,$(missing)): $(archives)/SUBTITLES
	$(call unpack,subtitles --step $(SUBTITLES_STEP))

$(filter $(subtitles),$(missing)): $(archives)/SUBTITLES
	$(call unpack,subtitles$(suffix $@))

endif
