from ..formats.output_paths import refuse_existing, writing_in

__all__ = ["refuse_existing", "writing_in"]
