"""Construction of an SBML Level 3 document from a network's equations."""

from collections.abc import Iterable, Mapping
from typing import Any
from xml.sax.saxutils import escape

import libsbml
import numpy as np

from scgrn._model.network import GeneKinetics
from scgrn._utils.types import FloatArray
from scgrn.io._identifiers import IdentifierRegistry

# Abundance and the fit's time have no SI unit.
_UNIT = "dimensionless"
_ONE = f"1 {_UNIT}"
# `abs` is needed because a solver can step slightly below zero, where a fractional power is undefined.
_HILL_POWER = "abs(x / kappa)^hill"
_HILL_FUNCTIONS_BY_SIGN = {
    1: ("activation", f"{_HILL_POWER} / ({_ONE} + {_HILL_POWER})"),
    -1: ("inhibition", f"{_ONE} / ({_ONE} + {_HILL_POWER})"),
}
# libSBML writes these unescaped, and XML parsers normalize them to spaces in an attribute.
_WHITESPACE_ENTITIES = {"\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}


class SbmlBuilder:
    """Adds each gene as a species: with synthesis and degradation reactions, or with a fixed trajectory."""

    def __init__(self, genes: Iterable[str], name: str, notes: str) -> None:
        self._document = libsbml.SBMLDocument(3, 1)
        self._identifiers = IdentifierRegistry(genes, _is_reserved)
        self._gene_ids = self._identifiers.gene_ids
        self._model = model = self._document.createModel()
        _set_id_and_name(model, self._identifiers.allocate_id("scgrn_network"), name)
        model.setNotes(f'<p xmlns="http://www.w3.org/1999/xhtml">{escape(notes)}</p>')
        for set_units in (
            model.setTimeUnits,
            model.setSubstanceUnits,
            model.setExtentUnits,
            model.setVolumeUnits,
            model.setAreaUnits,
            model.setLengthUnits,
        ):
            set_units(_UNIT)
        compartment = model.createCompartment()
        self._compartment_id = self._register_element(compartment, "cell")
        compartment.setSpatialDimensions(3)
        compartment.setSize(1)
        compartment.setUnits(_UNIT)
        compartment.setConstant(True)
        self._delay_id: str | None = None  # All genes of a fit have the same delay.
        self._protein_ids: dict[str, str] = {}
        self._hill_function_ids: dict[int, str] = {}
        for sign, (function_name, formula) in _HILL_FUNCTIONS_BY_SIGN.items():
            function = model.createFunctionDefinition()
            self._hill_function_ids[sign] = self._register_element(function, function_name)
            _set_formula(function, f"lambda(x, kappa, hill, {formula})")

    def add_equation(
        self,
        gene: str,
        kinetics: GeneKinetics,
        initial_level: float,
        initial_proteins: Mapping[str, float],
        splicing_rate: float | None,
    ) -> None:
        """Add `gene` as a species that follows its fitted ODE and, with `splicing_rate`, its unspliced transcript."""
        species_id = self._add_species(gene, self._gene_ids[gene], initial_level, is_boundary=False)
        regulators = kinetics.gate.regulators
        input_ids = {
            regulator: self._resolve_input_id(regulator, kinetics.delay, initial_proteins[regulator])
            for regulator in regulators
        }
        synthesis_rate = self._build_synthesis_rate(gene, kinetics, input_ids)
        self._add_reaction(gene, synthesis_rate, is_synthesis=True, modifiers=regulators)
        decay_id = self._add_parameter(f"decay {gene}", kinetics.decay)
        self._add_reaction(gene, f"{decay_id} * {species_id}", is_synthesis=False)
        if splicing_rate is not None:
            name, splicing_id = f"unspliced {gene}", self._add_parameter(f"splicing {gene}", splicing_rate)
            unspliced_id = self._add_species(name, self._identifiers.allocate_id(name), 0, is_boundary=True)
            _define_rule(
                self._model.createAssignmentRule(), unspliced_id, f"({synthesis_rate}) / {splicing_id}"
            )

    def add_trajectory(self, gene: str, times: FloatArray, levels: FloatArray) -> None:
        """Add `gene` as a species that interpolates `levels` linearly, and is constant outside `times`.

        The interpolant is a sum of terms `coefficient * abs(time - breakpoint)`. COPASI cannot parse a
        `piecewise` with this many segments, and would keep the gene constant.
        """
        coefficients = np.diff(np.diff(levels) / np.diff(times), prepend=0, append=0) / 2
        terms = [
            f"{_format_number(coefficient)} * abs(time - {_format_number(time)})"
            for coefficient, time in zip(coefficients, times, strict=True)
            if coefficient
        ]
        formula = " + ".join([_format_number((levels[0] + levels[-1]) / 2), *terms])
        species_id = self._add_species(gene, self._gene_ids[gene], levels[0], is_boundary=True)
        _define_rule(self._model.createAssignmentRule(), species_id, formula)

    def to_xml(self) -> str:
        return str(libsbml.writeSBMLToString(self._document))

    def _register_element(self, element: Any, name: str) -> str:
        """Give `element` its `name` and a unique ID, and return the ID."""
        element_id = self._identifiers.allocate_id(name)
        _set_id_and_name(element, element_id, name)
        return element_id

    def _add_parameter(self, name: str, value: float, *, is_constant: bool = True) -> str:
        parameter = self._model.createParameter()
        parameter.setValue(float(value))
        parameter.setUnits(_UNIT)
        parameter.setConstant(is_constant)
        return self._register_element(parameter, name)

    def _add_species(self, name: str, species_id: str, initial_level: float, *, is_boundary: bool) -> str:
        species = self._model.createSpecies()
        _set_id_and_name(species, species_id, name)
        species.setCompartment(self._compartment_id)
        species.setInitialConcentration(float(initial_level))
        species.setHasOnlySubstanceUnits(False)
        species.setBoundaryCondition(is_boundary)
        species.setConstant(False)
        return species_id

    def _add_reaction(
        self, gene: str, rate: str, *, is_synthesis: bool, modifiers: Iterable[str] = ()
    ) -> None:
        reaction = self._model.createReaction()
        self._register_element(reaction, f"{'synthesis' if is_synthesis else 'degradation'} {gene}")
        reaction.setReversible(False)
        reaction.setFast(False)
        reference = reaction.createProduct() if is_synthesis else reaction.createReactant()
        reference.setSpecies(self._gene_ids[gene])
        reference.setStoichiometry(1)
        reference.setConstant(True)
        for regulator in modifiers:
            reaction.createModifier().setSpecies(self._gene_ids[regulator])
        _set_formula(reaction.createKineticLaw(), f"{self._compartment_id} * ({rate})")

    def _resolve_input_id(self, regulator: str, delay: float, initial_protein: float) -> str:
        """Return the ID of a gate input: the regulator's species or, with a `delay`, its protein.

        The protein variable is added on first use, and shared by all targets of the regulator.
        """
        species_id = self._gene_ids[regulator]
        if not delay:
            return species_id
        if regulator not in self._protein_ids:
            self._delay_id = self._delay_id or self._add_parameter("delay", delay)
            protein_id = self._add_parameter(f"protein {regulator}", initial_protein, is_constant=False)
            formula = f"({species_id} - {protein_id}) / {self._delay_id}"
            _define_rule(self._model.createRateRule(), protein_id, formula)
            self._protein_ids[regulator] = protein_id
        return self._protein_ids[regulator]

    def _build_synthesis_rate(self, gene: str, kinetics: GeneKinetics, input_ids: Mapping[str, str]) -> str:
        """Add the parameters of the gene's gate, and return the formula of its synthesis rate."""
        rate_ids = [
            self._add_parameter(f"{name} {gene}", value)
            for name, value in zip(("alpha", "alpha_2"), kinetics.alpha, strict=False)
        ]
        hill_terms = []
        for gate_input, kappa, hill in zip(kinetics.gate.inputs, kinetics.kappa, kinetics.hill, strict=True):
            regulator, function_id = gate_input.regulator, self._hill_function_ids[gate_input.sign]
            kappa_id = self._add_parameter(f"kappa {gene} {regulator}", kappa)
            hill_id = self._add_parameter(f"hill {gene} {regulator}", hill)
            hill_terms.append(f"{function_id}({input_ids[regulator]}, {kappa_id}, {hill_id})")
        terms = [
            " * ".join([rate_ids[term.rate_index], *(hill_terms[factor] for factor in term.factors)])
            for term in kinetics.gate.terms
        ]
        if kinetics.basal:
            terms.insert(0, self._add_parameter(f"basal {gene}", kinetics.basal))
        return " + ".join(terms)


def _is_reserved(word: str) -> bool:
    """Whether a formula would parse `word` as a built-in, such as `time` or `pi`, and not as a variable."""
    return bool(libsbml.parseL3Formula(word).getType() != libsbml.AST_NAME)


def _format_number(value: float) -> str:
    return f"({float(value)!r} {_UNIT})"


def _set_id_and_name(element: Any, element_id: str, name: str) -> None:
    element.setId(element_id)
    # libSBML does not escape text that looks like an entity, so `name` is escaped here.
    element.setName(escape(name, _WHITESPACE_ENTITIES))


def _set_formula(element: Any, formula: str) -> None:
    element.setMath(libsbml.parseL3Formula(formula))


def _define_rule(rule: Any, variable_id: str, formula: str) -> None:
    rule.setVariable(variable_id)
    _set_formula(rule, formula)
