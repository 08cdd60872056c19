"""Show a docstring's parameters as they are written, and leave their defaults to the signature.

Left alone, griffe gives every name in ``metric, n_jobs, verbose`` the type and the default of the
first, and takes the first of a set of choices for the default.
"""

import griffe


class ParametersAsWritten(griffe.Extension):
    def on_object(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring is None:
            return
        lines = obj.docstring.value.partition("Parameters\n----------\n")[2].splitlines()
        if not lines:
            return
        # In reverse, so that a parameter overrules a later attribute of its name.
        headers = {line.replace(",", " ").split(" ")[0]: line for line in reversed(lines)}
        for section in obj.docstring.parsed:
            if section.kind is griffe.DocstringSectionKind.parameters:
                section.value = [each for each in section.value if each.name in headers]
                for each in section.value:
                    each.name, _, kind = headers[each.name].partition(" : ")
                    each.annotation, each.value = kind or None, None
