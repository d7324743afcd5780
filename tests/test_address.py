import re
import shutil
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from shell import ROOT, lines_of, run, text, write

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.address import LANGUAGES, load
from fsmt_tools.formality.address.es_verbs import conjugate
from fsmt_tools.formality.scorer import Categorical, load_scorer

SCORERS = {language: load(None, language) for language in LANGUAGES}

# Brackets mark the words that should be named.
FORMAL = """
de Bitte geben [Sie] [Ihr] Passwort ein.
de [Sie] können die Datei später speichern.
de Die Datei fehlt. [Sie] müssen sie neu anlegen.
de [Ihre] Sitzung ist abgelaufen.
de Wir danken [Ihnen], dass sie kommen durfte.
de Speichern [_Sie] <b>[Ihre]</b> Arbeit
de Verwenden [Sie] du -h oder df.
fr [Voulez-vous] enregistrer [votre] travail ?
fr [Veuillez] patienter.
fr [Vous] n'avez pas de rendez-vous.
fr [Faites] attention au ton de la lettre.
fr Est-ce le [vôtre] ?
fr Ne l’[oubliez] pas.
es ¿Y [usted]?
es [Introduzca] la contraseña.
es Por favor, [inténtelo] de nuevo.
es ¿[Desea] continuar?
es ¿[Está] seguro?
es No [apague] el equipo.
es [Siéntese], por favor.
es [Debe] especificar un nombre.
es [Su] sesión ha caducado.
"""
INFORMAL = """
de Willst [du] [deine] Datei speichern?
de [Du] auch?
de Ich danke [Dir].
de [Dei_ne] Dateien
de Fertig.\\n[Dein] Konto ist bereit.
de [Gib] das Passwort ein.
de [Klicke] hier, um fortzufahren.
de Bitte [warte] einen Moment.
de [Versuche] es später erneut.
de [Habt] ihr [euer] Zelt dabei?
de [Kannst] ruhig fragen.
de Was macht [ihr] heute?
de [Öffne] das Menü, um es zu ändern.
de [Du] meinst das nicht so.
de WAS MACHST [DU] DA?
de Sie ist [deine] Schwester.
fr [Peux-tu] venir avec [ton] frère ?
fr Je [t’]aime.
fr Ce que [tu] veux.
fr [Dis-moi] tout.
fr [Choisis] un fichier.
fr [Clique] ici.
fr Où que ce soit [tu] le sais.
fr Ne me [laisse] pas.
fr N'[oublie] pas de sauvegarder.
fr C'est le [tien].
fr [&Tes] fichiers
fr [Passe] une bonne soirée.
es ¿[Quieres] guardar [tus] cambios?
es [Haz] clic aquí.
es [Ven] aquí.
es [Pulsa] una tecla.
es Por favor, [espera].
es [Inténtalo] de nuevo.
es ¿Dónde [estuviste] y qué [hiciste]?
es No [cierres] la ventana.
es Puedo [ayudarte] con su coche.
es ¿[Podéis] venir?
es [Vos] [tenés] razón.
es Si [compras] el libro, gana.
"""
NOBODY = """
de Die Datei wurde gelöscht, weil sie leer war.
de Sie ist mit ihrem Bruder gekommen, und ihnen gefällt es.
de Aufruf: du [OPTION]... [DATEI]...
de Die Größe wird mit du berechnet.
de du zeigt den Platzbedarf an
de Siehe du(1), »du« und `dir`.
de -C DIR, --git-dir=dir, <dir>, {dir}, %(dir)s, $dir, /tmp/dir, src_dir
de https://example.org/du/dein?dir=1 oder du@example.org
de Lade Datei …
de Wähle einen freien Port aus …
de Wähle Server ...
de Dir::Bin::Methods
de -q  Gib nichts aus
de Cirque du Soleil
de Du meine Güte, was macht ihr neuer Freund?
de Klick mit der Maus
fr Il s'est tu, puis a répondu sur un ton sec.
fr Le rendez-vous est chez M. Sanchez, assez tôt.
fr Les copies sont faites.
fr Il a tu la vérité.
fr Affiche la liste des fichiers
fr Je le tiens et je fais le reste.
fr Ton sur ton
fr Le mot « tu » et l'option -t ou --ta
fr Y a t'il un porte-clés ?
es El té está en la mesa.
es No se puede abrir el archivo.
es Muestra las cuentas y los ajustes
es Copias de seguridad no válidas
es El contraste existe en parte.
es Ajuste de línea
es Por omisión, date muestra la hora.
es Mac OS y el tomate
es Crea una ventana nueva
es The file has changed
es Las librerías de París
"""


def cases(table):
    return [line.split(" ", 1) for line in table.strip().split("\n")]


def unmarked(line):
    return re.sub(r"[][]", "", line)


@pytest.mark.parametrize(
    "language, marked, sign",
    [(*case, sign) for table, sign in ((FORMAL, 1), (INFORMAL, -1)) for case in cases(table)],
)
def test_forms_are_scored_and_named(language, marked, sign):
    scorer, line = SCORERS[language], unmarked(marked)
    assert sign * scorer.score([line])[0] > 0.75
    named = [line[cue.start : cue.end] for cue in scorer.explain(line)]
    assert named == re.findall(r"\[(.*?)\]", marked)


@pytest.mark.parametrize("language, line", cases(NOBODY))
def test_look_alikes_address_nobody(language, line):
    assert SCORERS[language].explain(line) == []
    assert SCORERS[language].score([line])[0] == 0


@pytest.mark.parametrize(
    "language, line",
    [
        ("de", "Die Dateien fehlen. Sie wurden gelöscht."),
        ("de", "Sie haben ihre Bücher vergessen."),
        ("de", "Die Sängerin kam. Ihre Stimme war heiser."),
        ("es", "El niño perdió su pelota."),
    ],
)
def test_what_may_be_a_third_person_is_no_lapse(language, line):
    assert abs(SCORERS[language].extremes([line])).max() < 0.3


@pytest.mark.parametrize(
    "language, line",
    [
        ("de", "Wenn Sie Ihre Datei speichern, bleibt Ihnen dein Text."),
        ("fr", "Vous pouvez garder ton fichier."),
        ("es", "Introduzca tu nombre."),
    ],
)
def test_a_mixed_line_lies_between_its_extremes(language, line):
    assert SCORERS[language].extremes([line]).tolist() == [[-1, 1]]
    assert abs(SCORERS[language].score([line])[0]) < 0.5


@pytest.mark.parametrize(
    "entry, forms",
    [
        ("buscar", "busca busque busca buscó buscaste buscara buscar"),
        ("empezar:empiez", "empieza empiece empieza empezó empezaste empezara empezar"),
        ("averiguar", "averigua averigüe averigua averiguó averiguaste averiguara averiguar"),
        ("conocer", "conoce conozca conoce conoció conociste conociera conocer"),
        ("seguir:sigu:::siguió", "sigue siga sigue siguió seguiste siguiera seguir"),
        ("leer::::leyó", "lee lea lee leyó leíste leyera leer"),
        ("hacer::haga:haz:hizo:har", "hace haga haz hizo hiciste hiciera har"),
        ("reducir::::redujo", "reduce reduzca reduce redujo redujiste redujera reducir"),
    ],
)
def test_spanish_conjugation(entry, forms):
    assert list(conjugate(entry)[1:]) == forms.split()


PIECES = " ".join(unmarked(table) for table in (FORMAL, INFORMAL, NOBODY)).split()
LINES = st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map(" ".join) | st.text()


@pytest.mark.parametrize("language", LANGUAGES)
@given(lines=st.lists(LINES, max_size=5))
def test_score_extremes_and_cues_agree(language, lines):
    scorer = SCORERS[language]
    extremes = scorer.extremes(lines)
    assert extremes.shape == (len(lines), 2)
    for line, score, (least, most) in zip(lines, scorer.score(lines), extremes, strict=True):
        cues = scorer.explain(line)
        weights = [cue.weight for cue in cues] or [0]
        assert (least, most) == (min(weights), max(weights))
        assert -1 <= least <= score + 1e-9 and score - 1e-9 <= most <= 1
        places = [place for cue in cues for place in cue[:2]]
        assert places == sorted(places) and all(line[cue.start : cue.end].strip() for cue in cues)


@pytest.mark.parametrize("language", LANGUAGES)
def test_found_by_language(language):
    scorer = load_scorer(language=language)
    assert isinstance(scorer, Categorical) and scorer.language == language
    assert scorer.score(["", " ", "%s: 12"]).tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    "path, language, message",
    [
        (None, "it", "en, de, fr, es, .*fsmt-formality-score learn"),
        (None, None, "-l"),
        ("rules.txt", "de", "reads no file"),
    ],
)
def test_refusals(path, language, message):
    with pytest.raises(FsmtError, match=message):
        load(path, language)


def test_nothing_heavy_is_imported():
    code = "import sys, fsmt_tools.formality.address as a; a.load(None, 'es'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "sklearn", "scipy", "sentencepiece"} & set(modules)


@pytest.mark.parametrize("language", LANGUAGES)
def test_sign_of_human_references(corpora, language):
    rows = [line.split("\t") for line in lines_of(corpora / f"cocoa/en-{language}.train.tsv")]
    formal, informal = zip(*(row[1:] for row in rows if row[1] != row[2]), strict=True)
    assert (SCORERS[language].score(formal) > 0).mean() > 0.95
    assert (SCORERS[language].score(informal) < 0).mean() > 0.95


def test_a_stray_form_fails_the_check_in_any_normal_form():
    lines = "¿Desea salir?", "El té está listo.", unicodedata.normalize("NFD", "¿Y tú?")
    done = run("fsmt-formality-score -l es --min -0.3", text(*lines), status=3)
    assert re.findall(r"<stdin>:(\d+)", done.out + done.err) == ["3"]


CATALOGUE = r"""msgid ""
msgstr "Content-Type: text/plain; charset=UTF-8\n"

# Bist du sicher?
msgid "A dir for you"
msgstr "Ein Ordner für Sie"

msgid "Saved"
msgstr ""
"Gespeichert.\n"
"Gib einen Namen ein."
"""


@pytest.mark.skipif(not shutil.which("msgexec"), reason="needs gettext")
@pytest.mark.parametrize("block, number", [(1, "11"), (2, "3")])
def test_the_manuals_ways_to_check_a_catalogue(block, number):
    manual = (ROOT / "docs/address.md").read_text("utf-8")
    run(f"msgfmt -o de.mo {write('de.po', CATALOGUE)}")
    done = run(re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)[block], status=3)
    assert re.findall(r"<stdin>:(\d+)", done.out + done.err) == [number]
    assert "Gib" in done.out + done.err
