"""Files to read, and LibreOffice to save them as it does."""

import base64
import io
import subprocess
import zipfile
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from nodkey.core.attachment import Attachment
from nodkey.sheets import read_sheet
from nodkey.sheets.names import column_letters

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"
LOCALE = """<oor:items xmlns:oor="http://openoffice.org/2001/registry"><item oor:path="/org.openoffice.Setup/L10N">
<prop oor:name="ooSetupSystemLocale" oor:op="fuse"><value>{}</value></prop></item></oor:items>"""


class Number(NamedTuple):
    value: float
    code: str | int = "General"  # A format's code, or the number of a built-in one.


class Raw(NamedTuple):
    """The rest of a <c> element."""

    xml: str


class Hidden(list):
    """A hidden row."""


def attached(content, name="table.csv"):
    content = content.encode() if isinstance(content, str) else content
    return Attachment(name=name, content=base64.b64encode(content).decode())


async def read(content, wanted=("name", "n"), **answers):
    return await read_sheet(attached(content), wanted, {id.replace("_", "-"): each for id, each in answers.items()})


def cells(sheet):
    return [[*row.cells] for row in sheet.rows]


def asked(sheet):
    return {question.id: {choice.answer: choice.words for choice in question.choices} for question in sheet.questions}


def xlsx(extra=(), merged=(), hidden_column=None, **worksheets):
    """Each worksheet is a list of rows, or a dict of them by number."""
    codes = ["General"]

    def cell(place, value):
        if isinstance(value, Raw):
            return f'<c r="{place}"{value.xml}</c>'
        if isinstance(value, Number):
            codes.append(value.code)
            return f'<c r="{place}" s="{len(codes) - 1}"><v>{value.value}</v></c>'
        return f'<c r="{place}" t="inlineStr"><is><t xml:space="preserve">{escape(value)}</t></is></c>' if value else ""

    def row(number, values):
        written = "".join(cell(f"{column_letters(index)}{number}", value) for index, value in enumerate(values))
        return f'<row r="{number}" hidden="{int(isinstance(values, Hidden))}">{written}</row>'

    def relations(*targets):
        listed = "".join(
            f'<Relationship Id="r{n}" Type="{RELATIONS}/{kind}" Target="{path}"/>'
            for n, (kind, path) in enumerate(targets)
        )
        return f'<Relationships xmlns="{PACKAGE}/relationships">{listed}</Relationships>'

    parts = dict(extra)
    columns = f'<cols><col min="{hidden_column}" max="{hidden_column}" hidden="1"/></cols>' if hidden_column else ""
    merges = "".join(f'<mergeCell ref="{each}"/>' for each in merged)
    merges = merges and f"<mergeCells>{merges}</mergeCells>"
    for index, rows in enumerate(worksheets.values()):
        written = "".join(row(*each) for each in (rows.items() if isinstance(rows, dict) else enumerate(rows, 1)))
        parts[f"xl/worksheets/{index}.xml"] = (
            f'<worksheet xmlns="{MAIN}">{columns}<sheetData>{written}</sheetData>{merges}</worksheet>'
        )
    ids = {code: code if isinstance(code, int) else 164 + n for n, code in enumerate(dict.fromkeys(codes))}
    ids["General"] = 0
    custom = "".join(f'<numFmt numFmtId="{id}" formatCode={quoteattr(code)}/>' for code, id in ids.items() if id >= 164)
    styles = "".join(f'<xf numFmtId="{ids[code]}" applyNumberFormat="1"/>' for code in codes)
    sheets = "".join(f'<sheet name="{name}" sheetId="{n + 1}" r:id="r{n}"/>' for n, name in enumerate(worksheets))
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"
    parts |= {
        "[Content_Types].xml": f'<Types xmlns="{PACKAGE}/content-types"><Default Extension="xml" ContentType="{kind}"/>'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/></Types>',
        "_rels/.rels": relations(("officeDocument", "xl/workbook.xml")),
        "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{RELATIONS}"><sheets>{sheets}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": relations(
            *(("worksheet", f"worksheets/{n}.xml") for n in range(len(worksheets))), ("styles", "styles.xml")
        ),
        "xl/styles.xml": f'<styleSheet xmlns="{MAIN}"><numFmts>{custom}</numFmts>'
        f"<cellXfs>{styles}</cellXfs></styleSheet>",
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return packed.getvalue()


def saved_by_libreoffice(folder, workbook, locale, kind):
    profile = folder / locale
    if not profile.exists():
        (profile / "user").mkdir(parents=True)
        (profile / "user/registrymodifications.xcu").write_text(LOCALE.format(locale))
    (folder / "book.xlsx").write_bytes(workbook)
    command = ["soffice", f"-env:UserInstallation={profile.as_uri()}", "--headless", "--convert-to", kind]
    subprocess.run([*command, "--outdir", profile, folder / "book.xlsx"], check=True, capture_output=True)
    return (profile / f"book.{kind.partition(':')[0]}").read_bytes()
